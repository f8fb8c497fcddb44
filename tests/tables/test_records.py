import pickle
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parafit.errors import InvalidInputError, TooLargeError
from parafit.limits import Limits
from parafit.tables.records import table_from_records


def column_of(*cells, name="x"):
    table = table_from_records([{name: cell} for cell in cells], Limits())
    return table.columns[0], table.read(0, [name])[0].to_pylist()


@pytest.mark.parametrize(
    "cell",
    ["2", True, float("nan"), float("inf"), 10**5000, "\ud800", [1], {"a": 1}],
    ids=lambda cell: type(cell).__name__,
)
@pytest.mark.parametrize("number", [1, 1.5])
def test_anything_else_among_numbers_is_a_fault(cell, number):
    column, _ = column_of(number, None, cell)
    assert (column.type, column.n_missing) == ("number", 1)
    assert column.fault.startswith("Row 3, column 'x'")


@pytest.mark.parametrize(
    "cells", [(1, "1", True), ("a", True), ("a", "\ud800"), ("2024-01-31", "2024-02-30")]
)
def test_a_column_has_one_type(cells):
    assert column_of(*cells)[0].fault.startswith("Row 2,")


@pytest.mark.parametrize(
    ("cells", "type"),
    [
        (["007", "NA", " a"], "text"),
        (["1", "2"], "text"),
        ([2**62 + 1, None], "number"),
        ([1, 2.5], "number"),
        ([None], "number"),
        ([True, None], "boolean"),
    ],
)
def test_cells_keep_their_values(cells, type):
    column, values = column_of(*cells)
    assert (column.type, column.fault, values) == (type, None, cells)


def test_iso_dates():
    column, values = column_of("2024-01-31", None, "2024-01-31T09:30:00+02:00")
    assert (column.type, values) == ("date", [datetime(2024, 1, 31), None, datetime(2024, 1, 31, 7, 30)])


@pytest.mark.parametrize(
    ("name", "cells", "identifier"),
    [
        ("X", [1, 2, 3, 4], True),
        ("X", [1, 2, 4, 3], False),
        ("x1", [1, 2, 3, 4], False),
        ("Dose (mg)", [0, 1, 2, 3], False),
        ("week_id", [1, 2, 3, 4], True),
        ("year", [2001, 2002, 2003, 2004], False),
        ("PassengerId", [7, 3], True),
        ("acid", [7, 3], False),
        ("index", [1.3, 1.5], False),
        *((name, [1, 2, 4, 5, 7, 8], True) for name in ("row.names", "X", "Obs", "case", "Subject")),
        ("Lfd", [1, 2, 4, 5, 7, 8, 11, 12, 13, 15, 16, 19], True),
        ("age", [1, 2, 4, 5, 7, 8, 11, 12, 13, 15, 16, 19], False),
        ("conc", [1, 2, 4, 8, 16, 32, 64, 128, 256, 512], False),
        ("X", [7, 2, 12, 9, 1, 4, 15, 3, 8, 11], True),
        ("X", range(10, 1000, 10), False),
        ("obs", [12, 3, 12, 7, 9, 3], False),
        ("state_ID", [0, 1, 1, 0, 0], False),
        ("Unnamed: 0", ["a", "b", "a"], False),
        ("patient_id", [7, 7, 3, 3, 9, 9], True),
        ("patient_id", ["ab", "ab", "cd", "ef"], True),
        ("Subject", ["S1", "S1", "S2", "S3"], True),
        ("Subject", ["art", "art", "maths", "music"], False),
    ],
)
def test_identifiers(name, cells, identifier):
    assert column_of(*cells, name=name)[0].identifier == identifier


def test_keys_are_matched_by_name_across_parts():
    records = [{"a": i, "b": -i} if i % 2 else {"b": -i, "\udc00": 1, "a": i} for i in range(70_000)]
    table = pickle.loads(pickle.dumps(table_from_records(records, Limits())))
    assert table.part_sizes == [65_536, 4464]
    assert [cells[0].as_py() for cells in table.read(1, ["a", "b"])] == [65_536, -65_536]


def test_only_the_wanted_columns_are_built():
    records = [{str(key): 1.5 for key in range(10_000)}, *[{}] * 13_000]
    table = table_from_records(records, Limits(), {"7": "number", "3": None})
    assert [(column.name, column.n_missing) for column in table.columns] == [("7", 13_000), ("3", 13_000)]
    with pytest.raises(TooLargeError):
        table_from_records(records, Limits())
    with pytest.raises(InvalidInputError, match="Did you mean 'mass'"):
        table_from_records([{"mass": 1}], Limits(), {"Mass": "number"})


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ([1, None], ["1", None]),
        ([1.0, 2.5, 1e15], ["1", "2.5", "1000000000000000"]),
        (["007", 1, 2.0, True, None], ["007", "1", "2", "true", None]),
        (["2024-01-31"], ["2024-01-31"]),
        ([None], [None]),
    ],
)
def test_any_value_can_be_wanted_as_text(cells, labels):
    table = table_from_records([{"k": cell} for cell in cells], Limits(), {"k": "text"})
    assert (table.columns[0].type, table.columns[0].fault) == ("text", None)
    assert table.read(0, ["k"])[0].to_pylist() == labels


def test_too_many_keys():
    with pytest.raises(InvalidInputError, match="COLUMNS"):
        table_from_records([{str(i): 1} for i in range(4)], Limits(columns=3))


CELLS = st.sampled_from([0.5, -2.0, 3, 2**60 + 1, 10**30, None, True, "1", float("nan"), float("inf")])


@given(st.lists(st.fixed_dictionaries({"a": st.floats()}, optional={"b": CELLS, "c": CELLS}), max_size=4))
def test_columns_read_together_equal_those_read_alone(rest):
    records = [{"a": 0.5, "b": 1.5, "c": 2.5}, *rest]
    table = table_from_records(records, Limits())
    for column in table.columns:
        alone = column_of(*(record.get(column.name) for record in records), name=column.name)
        assert (column, table.read(0, [column.name])[0].to_pylist()) == alone
