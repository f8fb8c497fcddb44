"""What instruments, agencies and workbooks write is read alike when it is stored and when it is scored."""

import csv
import io
import json
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from tests.api.calls import refusal
from tests.api.files import as_arrow, as_csv, as_parquet, as_workbook, fit, note_codes, send, try_fit, upload

LINE = {"kind": "polynomial", "order": 1}
X, Y = [400.1, 400.5, 400.9, 401.3], [0.12, 0.15, 0.19, 0.22]
NAMED, UNNAMED = {"x": X, "y": Y}, {"column_1": X, "column_2": Y}
MONTHS = {"month": ["2022-01-01", "2022-02-01", "2022-10-01"]}
FRAME = pd.DataFrame(NAMED)


def body(separator=","):
    return as_csv(zip(X, Y, strict=True), separator)


def column(name, cells):
    return as_csv([[name, "k"], *([cell, "a"] for cell in cells)], "\t")


def written(write, **options):
    write(file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def merged(rows, ranges, format="xlsx"):
    """A range is its first and last row, then its first and last column, counted from 0."""
    if format == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("data")
        for (i, j), cell in np.ndenumerate(np.array(rows, object)):
            if cell is not None:
                sheet.write(i, j, cell)
        for cells in ranges:
            sheet.merge(*cells)
        return written(book.save)
    book = openpyxl.load_workbook(io.BytesIO(as_workbook(rows)))
    for top, bottom, left, right in ranges:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    return written(book.save)


def with_impossible_times(workbook):
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, (1980, 0, 0, 31, 63, 62)), content)
    return file.getvalue()


PAIRS = [["x", "y"], [0.5, 1.1], [None, 0.9], [1.5, 2.7], [None, 3.3]]
FILLED = {"x": [0.5, 0.5, 1.5, 1.5], "y": [1.1, 0.9, 2.7, 3.3]}
TWO_ROWS = [
    ["kind", "Sepal", None, "Petal", None],
    [None, "length", "width", "length", "width"],
    ["a", 5.1, 3.5, 1.4, 0.2],
    ["a", 4.9, 3, 1.3, 0.3],
    ["b", 6.3, 2.8, 4.7, 1.4],
]
JOINED = {"kind": ["a", "a", "b"], "Sepal length": [5.1, 4.9, 6.3], "Petal width": [0.2, 0.3, 1.4]}
INDEXED = pd.DataFrame({"x": FILLED["x"], "k": list("abab"), "y": FILLED["y"]}).set_index(["x", "k"])
ARFF = "% a remark\n@relation t\n@attribute x numeric\n@attribute 'a kind' {1,'b c'}\n@data\n1.5,1\n?,'b c'\n"
BELOW = "lead,zinc\n<0.05,<0.1\n0.13,1.2\n0.19,>9\n"
SETTINGS = "".join(f"key{i},{i}\n" for i in range(120))

# Each has the file, the columns that it holds, and any options.
CASES = {
    **{
        f"the code {code}": (column("t", [10, 12, code, 16, code]), {"t": [10, 12, None, 16, None]})
        for code in ["-999", "-200", "-9.99", "9999", "-9999.0", "-7999", "1e+20"]
    },
    **{
        f"the mark {mark}": (column("t", [0.86, mark, 0.8]), {"t": [0.86, None, 0.8]})
        for mark in ["***", "..", ":", ": c", "---"]
    },
    "a listed code": (
        column("t", [5, 0, "MM", 7]),
        {"t": [5, None, None, 7]},
        {"missing_values": ["t=0", "MM"]},
    ),
    "a code that is real": (column("t", [1, -999, 3]), {"t": [1, -999, 3]}, {"number_columns": "t"}),
    "999 among its like": (column("t", [1010, 999, 1012]), {"t": [1010, 999, 1012]}),
    "digits at full width": (column("t", ["３．５", "2"]), {"t": [3.5, 2]}),
    "usual flags": (column("t", ["3.9 ", "4.5 p", "5.5 b"]), {"t": [3.9, 4.5, 5.5]}),
    "other flags": (column("t", ["3.9", "4.5*", "5.5 U"]), {"t": [3.9, 4.5, 5.5]}, {"number_columns": "t"}),
    "half the limit": (BELOW, {"lead": [0.025, 0.13, 0.19], "zinc": [0.05, 1.2, 9]}, {"below_limit": "half"}),
    "the limit": (BELOW, {"lead": [0.05, 0.13, 0.19], "zinc": [0.1, 1.2, 9]}, {"below_limit": "limit"}),
    "not detected": (
        "s,lead\nblank,ND\ns1,0.13\ns2,0.19\n",
        {"lead": [0, 0.13, 0.19]},
        {"below_limit": "zero"},
    ),
    "a preamble": ("Spectrum export\n>>>Begin<<<\n" + body("\t"), UNNAMED),
    "settings round the table": (
        "TITLE,\nORIGIN,Lab\nNPOINTS,4\nXYDATA\n" + body() + "\n[Comments]\nGain,8\nUser,x\n",
        UNNAMED,
    ),
    "a preamble in the table's shape": (SETTINGS + "\nx,y\n" + body(), NAMED, {"first_row": "123"}),
    "a smaller table below": ("x,y\n" + body() + "\nPeaks\nNo,At,Height\n1,402,0.3\n", NAMED),
    "a missing code and a source below": ("x y\n" + body(" ") + " -99.99\n NINO34\n", NAMED),
    "a closing line": ("x y\n" + body(" ") + "END OF DATA\n", NAMED),
    **{
        f"comments after {mark}": (f"{mark} Station log, means\n{mark} x y\n" + body(" "), NAMED)
        for mark in ["#", "%", "!", "//"]
    },
    "a header as a comment": ("# x y\n" + body(" "), NAMED),
    "names and units as comments": ("#x y\n#nm m/s\n" + body(" "), NAMED),
    "a comment among the rows": ("x,y\n" + body().replace("400.9", "# paused\n400.9"), NAMED),
    "joined files": ("x,y\n" + body().replace("400.9", "\ufeffx,y\n400.9"), NAMED),
    "a Markdown table": ("|x|y|\n|---|---|\n" + "".join(f"|{row}|\n" for row in body("|").split()), NAMED),
    "spaces, then a tab": (
        '18.0  8\t"car one"\n15.0  8\t"car two"\n24.0  4\t"the car three"\n',
        {
            "column_1": [18, 15, 24],
            "column_2": [8, 8, 4],
            "column_3": ["car one", "car two", "the car three"],
        },
    ),
    "a header one cell short": ("x\ty\n" + as_csv(zip("1234", X, Y, strict=True), "\t"), NAMED),
    **{
        f"merged cells in {f}": (merged(PAIRS, [(1, 2, 0, 0), (3, 4, 0, 0)], f), FILLED)
        for f in ["xlsx", "xls"]
    },
    "merged cells in ods": (written(INDEXED.to_excel, engine="odf"), FILLED),
    **{
        f"two rows of names in {f}": (merged(TWO_ROWS, [(0, 1, 0, 0), (0, 0, 1, 2), (0, 0, 3, 4)], f), JOINED)
        for f in ["xlsx", "xls"]
    },
    "two rows of names in CSV": (as_csv(TWO_ROWS), JOINED),
    "odd times in a workbook's archive": (with_impossible_times(written(FRAME.to_excel, index=False)), NAMED),
    **{
        f"months like {cells[0]}": (column("month", cells), MONTHS)
        for cells in map(
            str.split,
            [
                "01.2022 02.2022 10.2022",
                "01/2022 02/2022 10/2022",
                "Jan-22 Feb-22 Oct-22",
                "2022M01 2022M02 2022M10",
                "2022-Jan 2022-Feb 2022-Oct",
                "01JAN2022 01FEB2022 01OCT2022",
            ],
        )
    },
    **{
        f"dates like {cells[0]}": (column("month", cells), MONTHS, {"date_columns": "month"})
        for cells in [
            [44562, 44593, 44835],
            [202201, 202202, 202210],
            ["2022.01", "2022.02", "2022.10"],
            [1640995200000, 1643673600000, 1664582400000],
        ]
    },
    "elapsed times": (column("t", ["0:45:00", "6:00:00", "36:00:00"]), {"t": [1 / 32, 0.25, 1.5]}),
    "durations in a workbook": (
        as_workbook([["t"], *([timedelta(hours=h)] for h in (6, 36))]),
        {"t": [0.25, 1.5]},
    ),
    "Fortran's exponents": ("t y\n1.0D+00 2.5D-01\n2.0d0 5.0D-01\n", {"t": [1, 2], "y": [0.25, 0.5]}),
    "delta-coded text": (
        as_parquet(pa.table(JOINED), use_dictionary=False, column_encoding={"kind": "DELTA_BYTE_ARRAY"}),
        JOINED,
    ),
    "INT96": (
        as_parquet(
            pa.table({"end": [datetime(9999, 12, 31), datetime(2024, 1, 31)]}),
            use_deprecated_int96_timestamps=True,
        ),
        {"end": ["9999-12-31", "2024-01-31"]},
    ),
    **{
        f"pandas JSON by {orient}": (FRAME.to_json(orient=orient), NAMED)
        for orient in ["columns", "split", "index", "table"]
    },
    "JSON lists by column": (json.dumps(NAMED), NAMED),
    "ARFF": (ARFF, {"x": [1.5, None], "a kind": ["1", "b c"]}),
    "a zip of one file": (zipped({"d/data.csv": "x,y\n" + body(), "__MACOSX/d/._data.csv": "?"}), NAMED),
    "a zip of a workbook": (zipped({"data.xlsx": written(FRAME.to_excel, index=False)}), NAMED),
}


def read_answer(reply):
    kind = reply.headers["content-type"]
    if "csv" in kind:
        text = reply.content.decode("utf-8-sig")
        separator = text.partition("prediction")[2].lstrip('"')[0]
        return pd.read_csv(io.StringIO(text), sep=separator, decimal="." if "." in text else ",")
    if "json" in kind:
        return pd.read_json(io.StringIO(reply.text), lines="ndjson" in kind, precise_float=True)
    file = io.BytesIO(reply.content)
    return pd.read_parquet(file) if "parquet" in kind else pd.read_excel(file, engine="openpyxl")


def score(client, model, content, **form):
    return send(client, content, f"/models/{model['id']}/predict-file", **form)


def predictions(client, model, content, **form):
    reply = score(client, model, content, **form)
    assert reply.status_code == 200, reply.text
    return read_answer(reply)["prediction"].dropna().tolist()


def summing_model(client, columns):
    """It predicts the sum of the numbers, and of the dates as days since 1970."""
    x = np.random.default_rng(0).integers(0, 20_000, (10, len(columns)))
    frame = pd.DataFrame(x, columns=list(columns)).assign(sum=x.sum(axis=1))
    for name in columns:
        if isinstance(columns[name][0], str):
            frame[name] = frame[name].to_numpy().astype("datetime64[D]").astype(str)
    data = {"records": frame.to_dict("records"), "target": "sum", "features": list(columns)}
    return client.post("/models", json={"spec": LINE, "data": data}).json()


@pytest.mark.parametrize("case", CASES)
def test_a_file_is_read_alike_when_stored_and_when_scored(client, case):
    content, expected, form = (*CASES[case], {})[:3]
    dataset = upload(client, content, **form)
    found = {c["name"]: [row[j] for row in dataset["first_rows"]] for j, c in enumerate(dataset["columns"])}
    assert {name: found.get(name) for name in expected} == expected
    assert dataset["n_rows"] == len(dataset["first_rows"])

    types = {c["name"]: c["type"] for c in dataset["columns"]}
    features = {name: cells for name, cells in expected.items() if types[name] != "text"}
    sums = sum(
        np.array(cells, "datetime64[D]" if types[name] == "date" else float).astype(float)
        for name, cells in features.items()
    )
    scored = predictions(client, summing_model(client, features), content, **form)
    assert scored == pytest.approx(sums[~np.isnan(sums)], abs=1e-6)


def with_gaps(code):
    temperatures, rates = [10, 12, code, 16, 18, 20, code, 24], [2.1, 2.4, 2.9, 3.2, 3.6, 4.1, 4.4, 4.8]
    return as_csv([["temp", "rate"], *zip(temperatures, rates, strict=True)])


def test_a_code_is_not_fitted_and_a_note_says_so(client):
    dataset = upload(client, with_gaps(-999))
    assert note_codes(dataset) == ["missing_code"]
    model = fit(client, dataset, target="rate", spec=LINE)
    assert model["parameters"]["coefficients"][1] == pytest.approx(0.1975, abs=1e-4)


def test_a_lone_value_that_may_be_real_is_kept_with_a_note(client):
    dataset = upload(client, column("age", [21, 30, 99, 25, 35]))
    assert (dataset["first_rows"][2][0], note_codes(dataset)) == (99, ["extreme_value"])


@pytest.mark.parametrize(("code", "form"), [(-200, {}), (0, {"missing_values": "temp=0"})])
def test_a_model_remembers_its_missing_codes(client, code, form):
    model = fit(client, upload(client, with_gaps(code), **form), target="rate", spec=LINE)
    assert score(client, model, f"temp\n{code}\n").headers["Parafit-Unscored-Rows"] == "1"
    for data in ({"x": [[code]]}, {"records": [{"temp": code}]}):
        assert client.post(f"/models/{model['id']}/predict", json={"data": data}).json()["predictions"] == [
            None
        ]


def test_a_detection_limit_is_never_a_class_and_the_choice_is_remembered(client):
    content = as_csv([["depth", "lead"], *([d / 2, "<0.05"] for d in range(6)), [3.5, 0.13], [4.5, 0.19]])
    data = {"dataset": upload(client, content)["id"], "target": "lead"}
    detail = refusal(client.post("/model-selection", json={"data": data}))
    assert "'<0.05'" in detail
    assert "`below_limit`" in detail
    model = fit(client, upload(client, content, below_limit="half"), target="depth", spec=LINE)
    below, half = predictions(client, model, "lead\n<0.05\n0.025\n")
    assert below == half


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (column("t", ["3.9", "4.5*", "5.5"]), "number_columns"),
        (column("t", [3.9, "MM", 5.5]), "missing_values"),
    ],
)
def test_a_cell_that_is_not_read_names_the_option_that_reads_it(client, content, option):
    assert f"`{option}`" in upload(client, content)["columns"][0]["fault"]
    assert f"`{option}`" in refusal(score(client, summing_model(client, {"t": [1]}), content))


def test_a_month_that_may_be_a_number_is_refused(client):
    content = column("k2", ["10.2022", "11.2022", "12.2022"])
    assert "`date_columns`" in refusal(send(client, content))
    assert upload(client, content, date_columns="k2")["first_rows"][0][0] == "2022-10-01"
    assert upload(client, content, number_columns="k2")["first_rows"][0][0] == 10.2022


def test_numbers_where_a_model_wants_dates_name_the_option(client):
    content = column("month", [1640995200000])
    assert "`date_columns`" in refusal(score(client, summing_model(client, MONTHS), content))


@pytest.mark.parametrize("name", ["row.names", "X", "Obs", "case", "Subject"])
def test_row_numbers_with_gaps_are_no_feature(client, name):
    numbers, noise = [1, 2, 4, 5, 7, 8, 11, 12], [0.3, -1.2, 0.8, 0.1, -0.4, 1.1, 0.2, -0.9]
    dataset = upload(
        client, as_csv([[name, "noise", "label"], *zip(numbers, noise, "aaaabbbb", strict=True)])
    )
    assert fit(client, dataset)["features"] == ["noise"]


def test_two_values_are_never_an_identifier(client):
    dataset = upload(client, as_csv([["state_ID", "x", "y"], *([i % 2, i * i / 7, i / 3] for i in range(9))]))
    assert try_fit(client, dataset, target="y", spec=LINE).json()["features"] == ["state_ID", "x"]


def test_a_guessed_encoding_shows_its_words(client):
    content = "city,x\nŁódź,1.5\nKraków,2.5\n".encode("cp1250")
    header = score(client, summing_model(client, {"x": [1]}), content).headers["Parafit-Notes"]
    for *_, note in (upload(client, content)["notes"], json.loads(header)):
        assert "'£ódŸ'" in note["message"]
        assert "`encoding`" in note["message"]
    assert upload(client, content, encoding="cp1250")["first_rows"][0][0] == "Łódź"


def test_a_page_with_a_wrong_checksum_is_refused(client):
    content = as_parquet(pa.table({"x": [1.5, 2.5, 3.5]}), compression="none", write_page_checksum=True)
    content = content.replace(np.float64(2.5).tobytes(), np.float64(2500).tobytes())
    assert pq.read_table(pa.BufferReader(content))["x"][1].as_py() == 2500
    assert "damaged" in refusal(send(client, content))
    assert "damaged" in refusal(score(client, summing_model(client, {"x": [1]}), content))


def test_a_note_counts_the_cells_that_get_an_apostrophe(client):
    reply = score(client, summing_model(client, {"x": [1]}), "id,x\n-A12,1\nB,2\n=C,3\n", keep="id")
    assert [row[0] for row in csv.reader(io.StringIO(reply.text))] == ["id", "'-A12", "B", "'=C"]
    assert "2 cells" in json.loads(reply.headers["Parafit-Notes"])[-1]["message"]


@pytest.mark.parametrize("format", ["csv", "xlsx", "xls", "ods", "parquet", "arrow", "json", "jsonl"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            [" red\u00a0", "Sa\u0303o", "a  b", "two\r\nlines", "none"],
            ["red", "São", "a b", "two\nlines", "none"],
        ),
        (["red", "", " NA ", None, "  "], ["red", None, None, None, None]),
        (["007", "12", "x", "y", "z"], ["007", "12", "x", "y", "z"]),
    ],
)
def test_text_is_the_same_in_every_format(client, format, cells, expected):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5, 4.5], "k": pd.Series(cells, dtype=object)})
    rows = [["x", "k"], *frame.to_numpy().tolist()]
    content = {
        "csv": lambda: frame.to_csv(index=False),
        "xlsx": lambda: written(frame.to_excel, index=False, engine="xlsxwriter"),
        "xls": lambda: merged(rows, [], "xls"),
        "ods": lambda: written(frame.replace("\r", "", regex=True).to_excel, index=False, engine="odf"),
        "parquet": lambda: written(frame.astype({"k": "category"}).to_parquet),
        "arrow": lambda: as_arrow(pa.table(frame)),
        "json": lambda: frame.to_json(orient="records"),
        "jsonl": lambda: frame.to_json(orient="records", lines=True),
    }[format]()
    assert [row[1] for row in upload(client, content)["first_rows"]] == expected


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(("last", "value"), [("2.5", [2.5]), ("NA", []), ("-999", []), ("2,5", [2.5])])
def test_the_last_row_of_a_plain_file_is_scored_by_the_same_rules(client, format, last, value):
    frame = pd.DataFrame({"x": [*np.arange(70_000) % 7, last], "other": "unused " * 8})
    content = {
        "csv": lambda: frame.to_csv(index=False),
        "jsonl": lambda: frame.to_json(orient="records", lines=True),
        "parquet": lambda: written(frame.astype(str).to_parquet),
    }[format]()
    scored = predictions(client, summing_model(client, {"x": [1]}), content)
    np.testing.assert_allclose(scored, [*np.arange(70_000) % 7, *value], atol=1e-6)


@pytest.mark.parametrize("line", ["null", "[1]", '{"x": }', '{"x": 1} {"x": 2}', '{"x": Infinity}'])
def test_a_faulty_json_line_is_refused_when_scored(client, line):
    assert refusal(score(client, summing_model(client, {"x": [1]}), f'{{"x": 1}}\n{line}\n{{"x": 2}}\n'))


def test_columns_that_a_model_does_not_use_are_not_typed(client):
    content = 'x,day,amount\n1.5,3/4/2024,"1,200"\n2.5,5/4/2024,12..5\n'
    assert "`date_order`" in refusal(send(client, content))
    assert predictions(client, summing_model(client, {"x": [1]}), content) == pytest.approx([1.5, 2.5])
