"""Timing one job beside its peers, in alternating runs, after checking that the answers agree."""

import gc
import statistics
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.running import RUN
from parafit.parallel import CORES

ROUNDS = 7
# A job stops after this long, once it has had three rounds.
SECONDS = 6


@dataclass(frozen=True)
class Job:
    """Each callable returns numbers that must agree, or None where the methods differ by design."""

    name: str
    ours: Callable[[], object]
    peers: Mapping[str, Callable[[], object]]
    target: float = 2
    tolerance: float = 1e-6
    in_process: bool = True  # whether the peers' BLAS threads are ours to set
    read: Callable[[object], object] = lambda answer: answer  # from an answer to its numbers, untimed


@dataclass(frozen=True)
class Result:
    job: str
    ours: float  # seconds
    peer: str
    theirs: float
    target: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def met(self) -> bool:
        return self.ratio >= self.target

    def row(self) -> str:
        verdict = f"{self.target:g}×" + ("" if self.met else " **missed**")
        cells = self.job, duration(self.ours), self.peer, duration(self.theirs), f"{self.ratio:.3g}×", verdict
        return "| " + " | ".join(cells) + " |"


HEADER = "| job | Parafit | fastest peer | its time | ratio | target |\n|---|--:|---|--:|--:|--:|"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def timed(work: Callable[[], object]) -> tuple[float, object]:
    """Seconds per call, over enough calls to fill 30 ms."""
    gc.collect()
    started, calls = time.perf_counter(), 0
    while True:
        answer, calls = work(), calls + 1
        if (seconds := time.perf_counter() - started) > 0.03:
            return seconds / calls, answer


def measure(job: Job) -> Result:
    """The median of each side. Peers are tried with one BLAS thread and with all, and the best goes on."""

    def run(work: Callable[[], object], threads: int) -> tuple[float, object]:
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            return timed(work)

    first, answer = run(job.ours, 1)
    expected = job.read(answer)
    trials = {}
    for name, peer in job.peers.items():
        for threads in (1, CORES) if job.in_process else (1,):
            seconds, answer = run(peer, threads)
            # The first call of a short job pays for imports and cold caches.
            trials[name, threads] = min(seconds, run(peer, threads)[0]) if seconds < 1 else seconds
        if (answer := job.read(answer)) is not None:
            np.testing.assert_allclose(
                answer, expected, job.tolerance, job.tolerance, err_msg=f"{job.name}: {name}"
            )
    name, threads = min(trials, key=trials.__getitem__)
    if RUN.quick:

        def typical(trial: float, work: Callable[[], object], threads: int) -> float:
            return trial if trial >= 1 else statistics.median(run(work, threads)[0] for _ in range(3))

        peers_time = typical(trials[name, threads], job.peers[name], threads)
        return Result(job.name, typical(first, job.ours, 1), name, peers_time, job.target)
    ours, theirs, deadline = [], [], time.monotonic() + SECONDS
    while len(ours) < 3 or (len(ours) < ROUNDS and time.monotonic() < deadline):
        ours.append(run(job.ours, 1)[0])
        theirs.append(run(job.peers[name], threads)[0])
    return Result(job.name, statistics.median(ours), name, statistics.median(theirs), job.target)
