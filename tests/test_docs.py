"""The manual says what the product does."""

import json
import re
from dataclasses import fields

import pytest

from parafit.limits import MIB, Limits
from parafit.server.settings import Settings
from tests.docs import ROOT, run_examples

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def test_the_readme_takes_a_file_to_a_prediction_that_survives_a_crash(start_server):
    server = start_server()
    dataset, selection, prediction = map(json.loads, run_examples("README.md", server))
    assert (dataset["n_rows"], selection["model"]["n_rows"]) == (344, 344)
    assert selection["estimate"]["metrics"]["error_rate"] < 0.03
    assert selection["importance"][0]["feature"] == "bill_length_mm"
    assert prediction["predictions"] == ["Chinstrap"]
    reasons = zip(prediction["contributions"][0], selection["model"]["features"], strict=True)
    main = sorted(reasons, key=lambda reason: -reason[0])[:2]
    assert {feature for _, feature in main} == {"bill_length_mm", "island"}
    server.restart()
    (request,) = re.findall(r"/predict -d '(.*?)'", (ROOT / "README.md").read_text(), re.DOTALL)
    assert server.client.post("/models/species/predict", json=json.loads(request)).json() == prediction
    (copy,) = map(json.loads, run_examples("docs/format.md", server))
    assert (copy["name"], copy["parameters"]) == ("copy", selection["model"]["parameters"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("limit", fields(Limits), ids=lambda limit: limit.name)
def test_every_limit_is_listed_with_its_default(limit):
    mebibytes = limit.default // MIB
    size = f"{mebibytes // 1024} GiB" if mebibytes >= 1024 else f"{mebibytes} MiB"
    assert (
        f"{limit.name.upper()}` | {size if limit.name.endswith('bytes') else f'{limit.default:,}'} |"
        in MANUAL
    )


def test_every_stored_array_is_described():
    exports = [json.loads(path.read_text()) for path in ROOT.glob("tests/released/*/*.export.json")]
    names = {array["name"].rpartition(".")[2] for export in exports for array in export["arrays"]}
    assert "term_slopes" in names
    assert names <= set(re.findall(r"`(\w+)`", (ROOT / "docs/format.md").read_text()))


def test_every_setting_is_listed():
    assert all(f"PARAFIT_{name.upper()}" in MANUAL for name in Settings.model_fields)


def test_listed_error_codes_exist():
    source = "\n".join(path.read_text() for path in ROOT.glob("service/**/*.py"))
    rows = re.findall(r"^\| \d{3}[\d, ]* \|.*\|(.*)\|$", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    codes = re.findall(r"`(\w+)`", "".join(rows))
    assert codes
    assert [code for code in codes if f'"{code}"' not in source] == []
