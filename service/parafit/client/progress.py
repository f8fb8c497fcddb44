"""A line on standard error for work that takes a while."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

QUIET_SECONDS = 2

Report = Callable[[float], None]  # told the share done


@contextmanager
def progress_line(label: str, enabled: bool) -> Iterator[Report]:
    quiet_until, shown = monotonic() + QUIET_SECONDS, ""

    def report(share: float) -> None:
        nonlocal shown
        line = f"\r{label}: {share:4.0%}"
        if enabled and line != shown and monotonic() >= quiet_until:
            print(shown := line, end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if shown:
            print(file=sys.stderr)
