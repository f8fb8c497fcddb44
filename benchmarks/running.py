"""What the command line asks of a run, and what is kept between runs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

SAVED = Path("build/benchmarks")
SMALL_ROWS = 3000


@dataclass
class Run:
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    quick: bool = False
    small: bool = False

    def wants(self, name):
        picked = not self.only or any(text in name for text in self.only)
        return picked and not any(text in name for text in self.skip)

    def rows(self, n):
        return min(n, SMALL_ROWS) if self.small else n


RUN = Run()


def remembered(name, library, compute):
    """A peer's scores, kept for each version of its library. Delete the folder after changing a peer."""
    path = SAVED / "peers" / f"{library}-{version(library)}" / f"{name}.json"
    if not path.exists():
        scores = json.dumps(compute())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(scores)
    return json.loads(path.read_text())


def markdown(*cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def heading(*cells):
    return markdown(*cells) + "\n|---|" + "--:|" * (len(cells) - 1)


def against(value, target):
    return f"**{value:.3f}**, target {target:.2f}" + ("" if value <= target else " **missed**")
