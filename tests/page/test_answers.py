"""What the page shows is what the model gives, for the values that were meant."""

import numpy as np
import pytest

from tests.api.calls import post
from tests.page.steps import (
    PHONE,
    as_csv,
    ask,
    card,
    choose_file,
    expect,
    expect_plots,
    go_to,
    predict,
    run_study,
    search,
)


def open_polynomial(page, client, order, x, y):
    data = {"x": list(x), "y": list(y)}
    model = post(client, "/models", 201, spec={"kind": "polynomial", "order": order}, data=data)
    page.goto(f"/#/models/{model['id']}")
    return model["id"]


@pytest.mark.parametrize("locale", ["en-US", "de-DE"])
def test_typed_numbers_are_read_as_in_a_file(visit, server, client, locale):
    page = visit(server, locale=locale)
    open_polynomial(page, client, 1, [0, 1, 2, 3], [0.01, 0.99, 1.99, 3.01])
    n_datasets = len(client.get("/datasets?limit=1000").json()["items"])
    for text, meant in [("39,1", 39.1), ("10%", 0.1), ("1.234,5", 1234.5), ("2.5", 2.5)]:
        with page.expect_request("**/predict") as sent:
            expect(predict(page, {"x": text})).to_be_visible()
        assert sent.value.post_data_json["data"]["records"] == [{"x": meant}]
    page.get_by_label("x", exact=True).fill("3")
    expect(page.locator(".answer")).to_have_count(0)
    for text, refusal in [("1,205", "no mark for thousands"), ("many", "cannot be read as a number")]:
        predict(page, {"x": text})
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    assert len(client.get("/datasets?limit=1000").json()["items"]) == n_datasets

    go_to(page, "Studies")
    page.get_by_role("radio", name="Estimators").check()
    sizes = page.get_by_label("Sample sizes")
    sizes.fill("2,500")
    assert not sizes.evaluate("input => input.checkValidity()")
    sizes.fill("1, 2500")
    page.get_by_label("True variance").fill("0,5")
    with page.expect_request("**/jobs") as sent:
        run_study(page, "Estimators")
    assert sent.value.post_data_json["request"]["variance"] == 0.5
    expect(page.get_by_role("alert")).to_contain_text("“Sample sizes” should be greater")


@pytest.mark.parametrize(("order", "is_centred"), [(3, False), (9, True)])
def test_the_printed_terms_reproduce_the_fit(page, client, order, is_centred):
    years = np.arange(1990.0, 2020)
    model = open_polynomial(page, client, order, years, 100 + 20 * np.sin((years - 1990) / 6))
    cells = card(page, "What it learned").locator("tbody td:nth-child(2)")
    expect(cells).to_have_count(order + 1)
    if is_centred:
        expect(card(page, "What it learned")).to_contain_text("z = (x − 2004.5) / 14.5")
    at = (2010 - 2004.5) / 14.5 if is_centred else 2010
    printed = np.polynomial.polynomial.polyval(at, list(map(float, cells.all_inner_texts())))
    assert [printed] == pytest.approx(
        post(client, f"/models/{model}/predict", data={"x": [2010]})["predictions"]
    )


def test_a_file_with_answers_shows_its_mistakes_on_a_dark_phone(visit, server, client):
    page = visit(server, PHONE, color_scheme="dark")
    names, labels = [f"x{j}" for j in range(30)], np.arange(400) % 8
    x = (np.random.default_rng(0).normal(size=(400, 30)) + 5 * labels[:, None]).round(2)

    def file_of(labels):
        return as_csv([*names, "вид"], [[*row, f"k{k}"] for row, k in zip(x, labels, strict=True)])

    ask(page, "данные.csv", file_of(labels), "вид")
    page.get_by_text("Search options").click()
    page.get_by_label("Models to try").select_option("shared_full")
    with page.expect_request("**/models/*/plot?theme=dark&narrow=true"):
        search(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("Linear discriminant")
    expect_plots(page, 3)
    choose_file(page, "test.csv", file_of([3, 3, *labels[2:]]))
    expect(card(page, "Score a file")).to_contain_text("Wrong on 2 of 400")
    mistakes = page.get_by_role("group", name="Mistakes by class").locator("tbody tr > *")
    expect(mistakes).to_have_text(["k3", "2 of 52", "k0 (1×) and k1 (1×)"])
    expect(predict(page, {"x0": 10, "x29": 10})).to_have_text("k2")
    answer = card(page, "Try a prediction").locator(".answer")
    expect(answer).to_contain_text("Based on only 2 of 30 values")
    expect(answer).to_contain_text("3 other classes")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    go_to(page, "Fit")
    name = page.get_by_label("Name the model")
    first = name.get_attribute("placeholder")
    ask(page, "数据.csv", file_of(labels), "вид")
    expect(name).not_to_have_attribute("placeholder", first)

    page.get_by_label("Column to predict").select_option("x0")
    go_to(page, "Studies")
    expect(run_study(page, "Learning curve")).to_contain_text("Linear fit went from")
