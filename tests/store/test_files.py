import subprocess
import sys
from contextlib import closing

import pytest
from pyarrow import fs

from parafit.server.store import Store


@pytest.fixture(params=["folder", "bucket"])
def location(request):
    return request.getfixturevalue("bucket_url") if request.param == "bucket" else ""


@pytest.fixture
def store(tmp_path, database_url, location):
    with closing(Store(tmp_path, database_url, location)) as store:
        yield store


def add(store, id, content=b"rows", document=None):
    with store.files.scratch() as folder:
        (folder / "part").write_bytes(content)
        return store.add_dataset(id, document or {}, "iris", [folder / "part"])


def stored_files(store):
    everything = fs.FileSelector(store.files.folder("").rstrip("/"), allow_not_found=True, recursive=True)
    return [info.path for info in store.files.filesystem.get_file_info(everything) if info.is_file]


def test_a_data_set_is_stored_once_and_deleted_with_its_files(store, tmp_path):
    assert add(store, "d1") == add(store, "d1", b"a second try")
    with store.files.filesystem.open_input_file(f"{store.files.folder('d1')}/part") as file:
        assert file.read() == b"rows"
    assert store.delete_dataset("iris").id == "d1"
    assert stored_files(store) == list((tmp_path / "scratch").iterdir()) == []


def test_a_failure_leaves_nothing_behind(store, tmp_path):
    with pytest.raises(TypeError):
        add(store, "d1", document={"not JSON": object()})
    assert stored_files(store) == list((tmp_path / "scratch").iterdir()) == []


CRASH = """
import os, pathlib, sys
from parafit.server.store import Store
store = Store(pathlib.Path(sys.argv[1]), sys.argv[2], sys.argv[3])
with store.files.scratch() as folder, store.files.changing("kept"), store.files.changing("lost"):
    (folder / "part").write_bytes(b"rows")
    store.files.put("lost", [folder / "part"])
    os._exit(9)
"""


def test_tidying_removes_what_a_crash_left_and_nothing_else(store, tmp_path, database_url, location):
    add(store, "kept")
    assert subprocess.run([sys.executable, "-c", CRASH, tmp_path, database_url, location]).returncode == 9
    assert len(stored_files(store)) == 2
    with store.files.scratch() as in_use:
        store.tidy()
        assert list((tmp_path / "scratch").iterdir()) == [in_use]
    assert stored_files(store) == [f"{store.files.folder('kept')}/part"]
