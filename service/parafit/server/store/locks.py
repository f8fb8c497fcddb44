"""Locks on files. The system releases them when their process dies, however it dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[FileIO]:
    """Without `wait`, raises BlockingIOError if the lock is held.

    NFS shares a lock between machines only if it is on a regular file that is open for writing.
    """
    with path.open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield file
