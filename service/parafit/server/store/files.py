"""Data set files, in the data folder or a bucket, and local scratch space."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pyarrow import fs

from parafit.errors import UnavailableError
from parafit.server.store.locks import locked


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Files:
    """Files under `datasets/` in the data folder. Scratch folders are locked while they are in use."""

    def __init__(self, data_dir: Path) -> None:
        self.filesystem: fs.FileSystem = fs.LocalFileSystem()
        self._root = str(data_dir / "datasets")
        self._scratch, self._locks = data_dir / "scratch", data_dir / "locks"
        self._locks.mkdir(exist_ok=True)
        self._scratch.mkdir(exist_ok=True)

    def folder(self, id: str) -> str:
        return f"{self._root}/{id}"

    def put(self, id: str, files: Sequence[Path]) -> None:
        """Move scratch files into a data set's folder, durably."""
        folder = Path(self.folder(id))
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            _sync(file)
            file.replace(folder / file.name)
        for changed in (folder, folder.parent, folder.parent.parent):
            _sync(changed)

    def holds(self, id: str, files: Sequence[Path]) -> bool:
        found = self.filesystem.get_file_info([f"{self.folder(id)}/{file.name}" for file in files])
        return all(info.is_file for info in found)

    def remove(self, id: str) -> None:
        if self.filesystem.get_file_info(self.folder(id)).type != fs.FileType.NotFound:
            self.filesystem.delete_dir(self.folder(id))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A local folder, removed on exit, or by `abandoned` after a crash."""
        with self._hold("") as path:
            try:
                yield path
            finally:
                shutil.rmtree(path)

    @contextmanager
    def changing(self, id: str) -> Iterator[None]:
        """Unless the block succeeds, `abandoned` reports that this data set's files may have no record."""
        with self._hold(id) as path:
            yield
            path.rmdir()

    def abandoned(self) -> Iterator[str]:
        """Remove scratch folders that nobody holds, and yield the data sets that were left half changed."""
        for path in list(self._scratch.iterdir()):
            with suppress(BlockingIOError, FileNotFoundError), self._lock(path.name):
                if id := path.name.partition("~")[0]:
                    yield id
                shutil.rmtree(path)

    def check_usable(self) -> None:
        """Raise, with the reason, if data sets could never be stored."""
        for folder in (self._scratch, self._locks, Path(self._root)):
            if folder.exists() and not os.access(folder, os.W_OK):
                raise UnavailableError("bad_store", f"{folder} cannot be written")

    @contextmanager
    def _hold(self, id: str) -> Iterator[Path]:
        path = self._scratch / f"{id}~{secrets.token_hex(8)}"
        # A sweep must not see the folder before it is locked.
        with self._lock(path.name):
            path.mkdir(mode=0o700)
            yield path

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        """The lock is kept outside its folder, since NFS cannot remove a folder that holds an open file."""
        with locked(self._locks / name, wait=False):
            try:
                yield
            finally:
                (self._locks / name).unlink(missing_ok=True)


class BucketFiles(Files):
    """Files in an S3-compatible bucket."""

    def __init__(self, data_dir: Path, url: str) -> None:
        super().__init__(data_dir)
        try:
            self.filesystem, self._root = fs.FileSystem.from_uri(url)
        except (OSError, ValueError) as error:
            # The address can hold keys.
            raise _bad_bucket(str(error).replace(url, "PARAFIT_BUCKET_URL")) from None

    def check_usable(self) -> None:
        super().check_usable()
        probe = self.folder(f"probe-{secrets.token_hex(8)}")
        try:
            self.filesystem.open_output_stream(probe).close()
            self.filesystem.open_input_file(probe).close()
            self.filesystem.delete_file(probe)
        except OSError as error:
            raise _bad_bucket(str(error)) from None

    def put(self, id: str, files: Sequence[Path]) -> None:
        with _reaching_bucket():
            for file in files:
                fs.copy_files(
                    str(file),
                    f"{self.folder(id)}/{file.name}",
                    source_filesystem=fs.LocalFileSystem(),
                    destination_filesystem=self.filesystem,
                )

    def holds(self, id: str, files: Sequence[Path]) -> bool:
        with _reaching_bucket():
            return super().holds(id, files)

    def remove(self, id: str) -> None:
        with _reaching_bucket():
            super().remove(id)


def _bad_bucket(reason: str) -> UnavailableError:
    hint = "it must exist and be writable, and a service on plain HTTP needs scheme=http"
    return UnavailableError("bad_store", f"the bucket cannot be used ({hint}): {reason}")


@contextmanager
def _reaching_bucket() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            "bucket_unavailable", "The bucket that holds the data sets cannot be used just now; retry."
        ) from error
