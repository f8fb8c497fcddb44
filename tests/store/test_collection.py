import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from parafit.errors import ConflictError, InvalidInputError, NotFoundError
from parafit.server.store.references import ExpiringIdCache
from parafit.server.store.tables import metadata


def test_a_record_comes_back_as_it_went_in(store, open_store):
    document = {"labels": ["São", "\0", 1, True], "number": 0.1 + 0.2}
    added = store.models.add("m1", document, "iris", b"\0\xff")
    other = open_store()
    assert added.document == document
    assert other.models.get("m1") == other.models.get("iris") == other.models.get("iris@1") == added
    assert other.models.payload("m1") == b"\0\xff"


def test_a_name_means_its_newest_version_and_versions_are_never_reused(store):
    for id in ("m1", "m2"):
        store.models.add(id, {}, "iris", b"")
    assert [store.models.resolve(name) for name in ("iris", "iris@1", "iris@2")] == ["m2", "m1", "m2"]
    assert store.models.delete("iris").id == "m2"
    assert store.models.resolve("iris") == "m1"
    assert store.models.add("m3", {}, "iris").version == 3
    assert store.datasets.add("d1", {}, "iris").version == 1
    with pytest.raises(NotFoundError):
        store.models.payload("m2")


def test_an_id_wins_over_a_name_that_spells_it(store):
    store.models.add("m1", {})
    store.models.add("m2", {}, "m1")
    assert [store.models.resolve("m1"), store.models.resolve("m1@1")] == ["m1", "m2"]


def test_odd_references_are_not_found(store):
    store.models.add("m1", {}, "iris")
    for reference in [
        "",
        "iris@",
        "iris@0",
        "iris@2",
        "iris@" + "9" * 30,
        "iris\0",
        "\ud800",
        "iris\n",
        "Iris",
    ]:
        assert store.models.resolve_now(reference) is None
        assert store.models.list(10, None, reference) == ([], None)
        with pytest.raises(NotFoundError):
            store.models.get(reference)


def test_concurrent_writers_get_distinct_versions_and_store_an_id_once(open_store):
    stores = [open_store(), open_store()]
    with ThreadPoolExecutor(8) as pool:
        records = list(
            pool.map(lambda i: stores[i % 2].models.add(f"m{i // 2}", {"by": i}, "iris"), range(40))
        )
    assert records[::2] == records[1::2]
    assert sorted(record.version for record in records[::2]) == list(range(1, 21))


def test_pages_run_from_the_newest_and_survive_a_deletion(store):
    for i in range(5):
        store.models.add(f"m{i}", {}, "odd" if i % 2 else None)
    first, cursor = store.models.list(2, None)
    store.models.delete("m3")
    rest, end = store.models.list(3, cursor)
    assert ([record.id for record in first + rest], end) == (["m4", "m3", "m2", "m1", "m0"], None)
    assert [record.id for record in store.models.list(9, None, "odd")[0]] == ["m1"]
    with pytest.raises(InvalidInputError, match="not a cursor"):
        store.models.list(2, "9" * 30)


def test_a_transaction_is_all_or_nothing(store):
    def add_both(then):
        with store.transaction() as inside:
            inside.models.add("m1", {}, "iris")
            inside.selections.add("s1", {})
            then()

    with pytest.raises(ZeroDivisionError):
        add_both(lambda: 1 / 0)
    assert (store.models.has("m1"), store.selections.has("s1")) == (False, False)
    add_both(lambda: None)
    assert (store.models.get("iris").version, store.selections.has("s1")) == (1, True)


def test_the_quick_answer_is_never_stale(store, open_store):
    other = open_store()
    store.models.add("m1", {}, "iris")
    for reference in ("iris", "iris@1", "m1"):
        other.models.resolve(reference)
    assert other.models.resolve_now("m1") == "m1"
    store.models.add("m2", {}, "iris")
    assert other.models.resolve_now("iris") in ("m2", None)
    store.models.delete("m1")
    time.sleep(ExpiringIdCache.SECONDS)
    assert other.models.resolve_now("m1") is other.models.resolve_now("iris@1") is None


def test_many_can_migrate_at_once_and_the_result_matches_the_tables(open_store, start_together):
    assert start_together(3) == [0, 0, 0]
    with open_store().database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.fixture
def start_together(tmp_path, database_url):
    def start(number):
        # Each waits for a line, so that they start migrating together.
        code = "import sys, pathlib, parafit.server.store as s; print(flush=True); input(); "
        code += "s.Store(pathlib.Path(sys.argv[1]), sys.argv[2]).close()"
        command = [sys.executable, "-c", code, tmp_path, database_url]
        with ExitStack() as stack:
            children = [
                stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0)) for _ in range(number)
            ]
            for child in children:
                child.stdout.readline()
            for child in children:
                child.stdin.write(b"\n")
        return [child.returncode for child in children]

    return start


def test_a_store_from_a_newer_version_is_refused(store, open_store):
    with store.database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match="newer version"):
        open_store()
