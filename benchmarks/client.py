"""100,000 rows from a pandas frame to predictions and back, beside MLServer's own client."""

import logging
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks import peers, samples
from benchmarks.interfaces import frame_of
from benchmarks.services import MLSERVER, mlserver, on_core, parafit
from benchmarks.timing import Result, timed
from parafit.client import Client

THEIR_CLIENT = [MLSERVER.with_name("python"), Path(__file__).with_name("mlserver_client.py")]


def results(seed):
    x, y = samples.classes(100_000, 32, 10)
    frame = frame_of(x, y)
    logging.getLogger("parafit.client").setLevel(logging.ERROR)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        np.save(folder / "rows.npy", x)
        with on_core(0):
            client = stack.enter_context(Client(stack.enter_context(parafit()).url, trust_env=False))
            theirs, grpc_port = stack.enter_context(mlserver(peers.FASTEST["QDA"]().fit(x, y)))
        model = client.fit(frame, "y", {"kind": "gaussian", "covariance": "full"})
        del frame["y"]
        stack.enter_context(on_core(-1))
        posteriors = model.predict(frame).filter(like="posterior_").to_numpy()
        for protocol, port in [("REST", theirs.base_url.port), ("gRPC", grpc_port)]:
            ours = statistics.median(timed(lambda: model.predict(frame))[0] for _ in range(7))
            command = [*THEIR_CLIENT, protocol, str(port), folder / "rows.npy", folder / "answer.npy"]
            seconds = float(subprocess.check_output(command))
            np.testing.assert_allclose(np.load(folder / "answer.npy"), posteriors, atol=1e-9)
            name = f"predict a pandas frame, beside {protocol}; {samples.shape(x, 10)}"
            yield Result(name, ours, f"MLServer's client, {protocol}", seconds, 3)
