"""An ordinary file gives the same model as a clean one, or a refusal that names the cause."""

import csv
import gzip
import json

import pyarrow as pa
import pytest

from tests.api.calls import refusal
from tests.api.files import (
    HEADER,
    ROWS,
    as_arrow,
    as_csv,
    as_lines,
    as_parquet,
    as_records,
    as_workbook,
    fit,
    note_codes,
    send,
    try_fit,
    upload,
)
from tests.datasets import reference_path

CLEAN = as_csv()
TABLE = pa.Table.from_pylist(as_records())
LINE = {"kind": "polynomial", "order": 1}
SAME = {
    "semicolons and decimal commas": as_csv(separator=";").replace(".", ","),
    "quoted decimal commas": as_csv(
        [[str(cell).replace(".", ",") for cell in row] for row in (HEADER, *ROWS)]
    ),
    "tabs": as_csv(separator="\t"),
    "bars": as_csv(separator="|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "sep line": "sep=;\n" + as_csv(separator=";"),
    "title": "Survey, spring\n\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,8\n\n" + CLEAN,
    "group names": "size,size,\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n5.5", "\n\n,,\n  \n5.5") + ",,\n\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "spaces round names and cells": CLEAN.replace(",", " , "),
    "space before quotes": as_csv(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": as_csv(separator="\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "a separate accent": CLEAN.replace("São", "Sa\u0303o", 1),
    "a label padded with NUL": CLEAN.replace("São", "São\0", 1),
    "typographic minus": CLEAN.replace("-", "−"),
    "accountants' minus": CLEAN.replace("-0.5", "(0.5)"),
    "currency": as_csv([HEADER, *([f"${a}", f"{b} kg", label] for a, b, label in ROWS)]),
    "units row": as_csv([HEADER, ["cm", "(kg)", ""], *ROWS]),
    "total row": CLEAN + "37.25,37,Total\n",
    "footnote": CLEAN + "\nSource: a survey\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "unnamed index": as_csv([["", *HEADER], *([3 * i, *row] for i, row in enumerate(ROWS))]),
    "Id": as_csv([["Id", *HEADER], *([i, *row] for i, row in enumerate(ROWS, 1))]),
    "R's row names": as_csv([HEADER, *([str(i), *row] for i, row in enumerate(ROWS, 1))], " ", quoting=2),
    "gzip": gzip.compress(CLEAN.encode()),
    "workbook": as_workbook(),
    "workbook for people": as_workbook(
        [[], [None, "Survey"], [], *([None, *row] for row in (HEADER, *ROWS)), [None, 37.25, 37, "Total"]],
        notes=[["Read me"]],
    ),
    "workbook with a number as text": as_workbook([HEADER, ["1.5", 2.25, "São"], *ROWS[1:]]),
    "Parquet": as_parquet(TABLE),
    "Parquet with other types": as_parquet(
        pa.table(
            {
                "a": TABLE["a"].cast(pa.decimal128(9, 3)),
                "b": TABLE["b"].cast(pa.float32()),
                "label": TABLE["label"].dictionary_encode(),
                "tags": [[1]] * 8,
            }
        )
    ),
    "Arrow file": as_arrow(TABLE),
    "Arrow stream": as_arrow(TABLE, pa.ipc.new_stream),
    "JSON": json.dumps(as_records(), indent=1),
    "wrapped JSON": json.dumps({"count": 8, "data": as_records()}).encode("utf-16"),
    "JSON lines": as_lines(),
}


def essence(model):
    return {name: model[name] for name in ("features", "n_rows", "parameters")}


@pytest.fixture(scope="module")
def clean_model(client):
    model = fit(client, upload(client, CLEAN))
    assert model["parameters"]["classes"] == ["Rio", "São"]
    assert model["parameters"]["means"] == [[6.9375, 7.9375], [2.375, 1.3125]]
    return essence(model)


@pytest.mark.parametrize("way", SAME)
def test_the_same_model(client, clean_model, way):
    assert essence(fit(client, upload(client, SAME[way]))) == clean_model


@pytest.mark.parametrize(("way", "code"), [("units row", "units_row"), ("total row", "total_row")])
def test_rows_that_are_left_out_are_noted(client, way, code):
    assert note_codes(upload(client, SAME[way])) == [code]


def test_a_row_of_sums_with_no_name_is_refused(client):
    rows = [[10 * i, i * i] for i in range(3, 13)]
    assert "Row 11" in refusal(send(client, as_csv([["x", "y"], *rows, map(sum, zip(*rows, strict=True))])))


def test_a_fraction_after_30_000_whole_numbers(client):
    dataset = upload(client, "x,y\n" + "".join(f"{i % 7},0\n" for i in range(30_000)) + "3,1.5\n")
    model = fit(client, dataset, target="y", spec={"kind": "polynomial", "order": 0})
    assert model["parameters"]["coefficients"] == pytest.approx([1.5 / 30_001], rel=1e-9)


def test_a_bad_cell_matters_only_when_its_column_is_used(client):
    dataset = upload(client, CLEAN.replace("3.5", "12..5"))
    assert dataset["columns"][0]["type"] == "number"
    assert "Row 3, column 'a': '12..5'" in refusal(try_fit(client, dataset, features=["a", "b"]))
    model = fit(client, dataset)
    assert (model["features"], model["n_rows"]) == (["b"], 8)
    assert "Row 3, column 'a': '12..5'" in model["notes"][0]["message"]


@pytest.mark.parametrize("mark", ["NA", "n/a", "?", ""])
def test_missing_marks(client, mark):
    dataset = upload(client, CLEAN.replace("3.5", mark))
    assert (dataset["columns"][0]["n_missing"], fit(client, dataset)["n_rows"]) == (1, 7)


@pytest.mark.parametrize(
    "labels", [["no", "yes"], ["F", "T"], ["007", "10"], [2**60, 2**60 + 1], [1, 2], [False, True]]
)
def test_labels_come_back_as_written(client, labels):
    rows = [[a, b, labels[label == "Rio"]] for a, b, label in ROWS]
    classes = fit(client, upload(client, as_csv([HEADER, *rows])))["parameters"]["classes"]
    assert json.dumps(classes) == json.dumps(labels)


def test_a_rare_spelling_of_a_label_is_refused_unless_it_is_meant(client):
    content = as_csv([HEADER, *ROWS, *ROWS, [6, 7, "rio"]])
    assert "Row 17, column 'label': 'rio'" in refusal(try_fit(client, upload(client, content)))
    model = fit(client, upload(client, content, text_columns="label"))
    assert model["parameters"]["classes"] == ["Rio", "São", "rio"]


def test_a_counter_is_the_feature_when_it_is_the_only_one(client):
    dataset = upload(client, "day,sales\n" + "".join(f"{day},{2 * day + 0.5}\n" for day in range(1, 9)))
    model = fit(client, dataset, target="sales", spec=LINE)
    assert (model["features"], model["parameters"]["coefficients"]) == (["day"], pytest.approx([0.5, 2]))


def test_a_column_that_is_mostly_missing_is_named(client):
    rows = [[*row, 1.5 * i if i in (0, 1, 7) else ""] for i, row in enumerate(ROWS)]
    dataset = upload(client, as_csv([[*HEADER, "rare"], *rows]))
    assert "'rare'" in refusal(try_fit(client, dataset, features=["a", "rare"]))
    model = fit(client, dataset)
    assert (model["features"], model["n_rows"]) == (["a", "b"], 8)
    assert "'rare' (mostly empty)" in model["notes"][0]["message"]


@pytest.mark.parametrize(
    ("content", "option", "readings"),
    [
        ("day,y\n3/4/2024,1\n5/4/2024,2\n", "date_order", {"dmy": "2024-04-03", "mdy": "2024-03-04"}),
        ('x,y\n"1,200",1\n"3,400",2\n', "decimal", {".": 1200, ",": 1.2}),
        ("x;y\n1.200;1\n3.400;2\n", "decimal", {".": 1.2, ",": 1200}),
        ("1,2\n3,4\n5,7\n", "header_row", {"0": 1, "1": 3}),
    ],
)
def test_doubt_is_refused_with_the_option_that_settles_it(client, content, option, readings):
    assert f"`{option}`" in refusal(send(client, content))
    for value, first_cell in readings.items():
        assert upload(client, content, **{option: value})["first_rows"][0][0] == first_cell


def test_the_raw_penguins_need_only_a_target(client):
    dataset = upload(client, reference_path("penguins/penguins_raw.csv").read_bytes())
    reply = client.post("/model-selection", json={"data": {"dataset": dataset["id"], "target": "Species"}})
    assert reply.status_code == 200, reply.text
    model = reply.json()["model"]
    assert (len(model["parameters"]["classes"]), model["n_rows"]) == (3, 344)
    assert {"Island", "Sex", "Culmen Length (mm)", "Delta 15 N (o/oo)"} <= set(model["features"])
    assert "Region" not in model["features"]
    assert "Sample Number" not in model["features"]


@pytest.mark.parametrize("word", ["Subtotal", "São Total", "Total:"])
def test_sums_inside_the_table_are_never_data(client, word):
    content = as_csv([HEADER, *ROWS[:4], [9.5, 5.25, word], *ROWS[4:]])
    reply = send(client, content)
    assert (reply.status_code, reply.json()["code"]) == (422, "total_row")
    assert "Row 5" in reply.json()["detail"]
    assert send(client, content, text_columns="label").status_code == 201


def test_total_is_a_label_where_it_is_common(client):
    assert send(client, as_csv().replace("São", "total")).json()["n_rows"] == 8
