import csv
import json
import re

import pytest

from tests.api.calls import SET_B, classifier, post
from tests.page.steps import (
    PHONE,
    as_csv,
    ask,
    button,
    card,
    choose_file,
    clouds,
    copy_curl,
    delete,
    expect,
    expect_plots,
    go_to,
    parabola,
    predict,
    run_in_shell,
    run_study,
    search,
)


def test_from_a_dropped_file_to_predictions(page, client):
    dropped = page.evaluate_handle(
        """text => {
            const drag = new DataTransfer();
            drag.items.add(new File([text], "Beetles 1.csv"));
            return drag;
        }""",
        clouds().decode() + "61,,1.5,small\r\n",
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(card(page, "Add your data")).to_contain_text("61 rows, 4 columns")
    expect(card(page, "Add your data")).to_contain_text("separated by commas")
    page.get_by_label("Column to predict").select_option("species")
    expect(page.get_by_role("checkbox", name="id", exact=True)).not_to_be_checked()
    search(page)

    selection = client.get(f"/model-selection/{page.url.rpartition('/')[2]}").json()
    assert (selection["model"]["name"], selection["model"]["features"]) == (
        "Beetles-1-species",
        ["length", "width"],
    )
    rows = card(page, "Candidates").locator("tbody tr")
    card(page, "Candidates").get_by_role("button", name="Show all").click()
    expect(rows).to_have_count(len(selection["candidates"]))
    expect(rows.first).to_contain_text("Chosen")
    scores = [text.split()[0].replace("−", "-") for text in rows.locator("td:nth-child(3)").all_inner_texts()]
    expected = sorted(candidate["score"] for candidate in selection["candidates"])
    assert list(map(float, scores)) == pytest.approx(expected, rel=1e-3)
    expect(page.locator(".figures").first).to_contain_text("61 rows used")
    expect_plots(page, 4)

    page.reload()
    expect(predict(page, {"length": 6, "width": 5.5})).to_have_text("large")
    expect(predict(page, {"length": "", "width": 0})).to_have_text("small")
    choose_file(page, "new.csv", b"tag,width,length\na,0.5,0.5\nb,,\nc,6.5,6.5\n")
    expect(card(page, "Score a file")).to_contain_text("Scored 3 rows")
    with page.expect_download() as download:
        button(page, "Download predictions").click()
    assert download.value.suggested_filename == "new-scored.csv"
    scored = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["tag"], row["prediction"]) for row in scored][::2] == [("a", "small"), ("c", "large")]


def test_many_whole_numbers_are_amounts_and_all_works_by_keyboard_on_a_phone(visit, server):
    page = visit(server, PHONE)

    def tab_to(control):
        control.wait_for(state="attached")
        for _ in range(30):
            page.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
                return
        pytest.fail(f"Tab never reaches {control}")

    # Playwright takes a moment to start catching the chooser, so it is asked to well before the key.
    with page.expect_file_chooser() as chooser:
        tab_to(page.get_by_label("Drop a file here"))
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "braking.csv", "mimeType": "text/csv", "buffer": parabola()})
    tab_to(page.get_by_label("Column to predict"))
    page.keyboard.type("dist")
    tab_to(button(page, "Find the best model"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Polynomial of order")).to_be_focused()
    expect_plots(page, 2)
    tab_to(page.get_by_role("textbox", name="speed"))
    page.keyboard.type("5\n")
    assert float(page.locator(".value").inner_text()) == pytest.approx(250, abs=1)
    expect(page.locator(".answer")).to_contain_text(re.compile(r"between 24\d.* and 25\d"))


def test_a_refusal_leads_to_the_reading_option_that_it_names(page):
    rows = [[f"{day}/4/2024", 2 * day + 0.1 * (-1) ** day] for day in range(1, 13)]
    choose_file(page, "sales.csv", as_csv(["day", "sales"], rows))
    expect(card(page, "Add your data").get_by_role("alert")).to_contain_text("Date order")
    expect(page.get_by_label("Date order")).to_be_focused()
    page.get_by_label("Date order").select_option("dmy")
    button(page, "Read the file again").click()
    expect(card(page, "Add your data")).to_contain_text("dates with the day first")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_label("Column to predict").select_option("sales")
    search(page)
    assert float(predict(page, {"day": "2024-04-07"}).inner_text()) == pytest.approx(14, abs=0.2)
    assert float(predict(page, {"day": "7 Apr 2024 12:00"}).inner_text()) == pytest.approx(15, abs=0.2)
    expect(card(page, "What it learned")).to_contain_text("days since 1970-01-01")


def test_errors_appear_beside_what_caused_them(page):
    ask(page, "alike.csv", clouds(labels=("same", "same")), "species")
    alert = card(page, "Choose what to predict").get_by_role("alert")
    button(page, "Find the best model").click()
    expect(alert).to_contain_text("class")
    for feature in ("length", "width"):
        page.get_by_role("checkbox", name=feature).uncheck()
    button(page, "Find the best model").click()
    expect(alert).to_contain_text("Choose at least one column")
    page.goto("/#/models/absent")
    expect(page.get_by_role("alert")).to_contain_text("'absent'")


def test_awkward_text_stays_text_on_the_page_and_in_curl(page, client, tmp_path):
    features, labels = ["it's $HOME `x` \\", "__proto__"], ["<b>bold</b>", "<img src=x> é"]
    name, content = 'Bob\'s "new"; a,b <i>.csv', clouds([*features, "<u>kind</u>"], labels)
    (tmp_path / name).write_bytes(content)

    def repeat_with_curl(title):
        return run_in_shell(copy_curl(card(page, title)), tmp_path)

    ask(page, name, content, "<u>kind</u>")
    expect(page.get_by_role("heading", level=3)).to_contain_text(name)
    expect(page.locator("main").locator("b, i, u, img")).to_have_count(0)
    assert json.loads(repeat_with_curl("Add your data"))["n_rows"] == 60
    search(page)
    assert json.loads(repeat_with_curl("Candidates"))["model"]["features"] == features
    expect(predict(page, dict.fromkeys(features, 6))).to_have_text(labels[1])
    assert json.loads(repeat_with_curl("Try a prediction"))["predictions"] == [labels[1]]
    choose_file(page, name, content)
    repeat_with_curl("Score a file")
    assert len((tmp_path / name.replace(".csv", "-scored.csv")).read_bytes().splitlines()) == 61
    expect(page.locator("main").locator("b, i, u, img[src=x]")).to_have_count(0)


def test_stored_models_can_be_found_used_exported_and_deleted(page, client):
    labels = [2**53 + 1] * 3 + [7] * 3
    classifier(client, {**SET_B, "target": "older"}, name="from-the-api")
    model = classifier(client, {**SET_B, "y": labels}, name="from-the-api")
    classifier(client, SET_B, name="another")
    go_to(page, "Models")
    page.get_by_label("Find by name").fill("THE-api")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_role("link", name="from-the-api@1")).to_be_visible()
    page.get_by_role("link", name="from-the-api@2").click()
    expect(predict(page, {"x": 4})).to_have_text(str(labels[0]))
    expect(page.locator(".shares")).to_contain_text("81.8%")
    with page.expect_download() as download:
        button(page, "Export the model").click()
    document = json.loads(download.value.path().read_text())
    assert post(client, "/models/import?name=imported", 201, **document)["parameters"] == model["parameters"]
    assert "will get the older from-the-api@1, a model of older" in delete(page, "Delete the model")
    expect(page.get_by_label("Find by name")).to_have_value("THE-api")
    expect(page.locator("tbody th")).to_have_text("from-the-api@1")
    assert client.get(f"/models/{model['id']}").status_code == 404


def test_the_four_studies_answer_their_questions_about_the_chosen_model(page):
    asked = []
    page.on("request", lambda request: asked.append((request.method, request.url)))
    ask(page, "studied.csv", parabola(), "distance")
    page.get_by_role("radio", name="Amounts").check()
    page.get_by_text("Search options").click()
    page.get_by_label("Orders to try").fill("7")
    search(page)
    go_to(page, "Studies")
    for study, answer in [
        ("Estimators", "From 2 rows, a mean is typically off by 0.7"),
        ("Normality", "Yes, as far as the tests can tell"),
        ("Learning curve", "Polynomial of order 7 went from"),
        ("Bias and variance", "Your model looks too easily swayed"),
    ]:
        expect(run_study(page, study)).to_contain_text(answer)
        expect_plots(page, 1)
    page.reload()
    expect(page.locator(".eyebrow")).to_contain_text("of studied@1, with the settings of studied-distance@1")
    assert not [url for method, url in asked if method == "POST" and "/plot" in url]
    page.get_by_label("Data", exact=True).select_option("")
    page.get_by_label("Orders to simulate").fill("1, 5")
    expect(run_study(page, "Bias and variance")).to_contain_text("order 5 strikes the best balance")


def test_a_key_is_asked_for_on_every_screen_and_never_shown(visit, start_server, tmp_path):
    server = start_server(PARAFIT_API_KEYS="full-secret", PARAFIT_PREDICT_KEYS="lesser-secret")
    page = visit(server)
    dialog = page.get_by_role("dialog")

    def enter(key):
        dialog.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")

    button(dialog, "Not now").click()
    expect(page.get_by_role("alert")).to_contain_text("needs a key")
    page.get_by_role("link", name="Models").click()
    for key, answer in [("wrong", "not known"), ("lesser-secret", "only predict")]:
        enter(key)
        expect(dialog.get_by_role("alert")).to_contain_text(answer)
    enter("full-secret")
    page.get_by_role("link", name="Fit one to a file").click()
    expect(card(page, "Add your data")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    ask(page, "locked.csv", clouds(), "species")
    search(page)
    report = page.url

    button(page, "Key").click()
    enter("full-secrte")
    expect(dialog.get_by_role("alert")).to_contain_text("not known")
    button(dialog, "Not now").click()
    page.reload()
    expect_plots(page, 4)
    expect(predict(page, {"length": "0,5", "width": 0})).to_have_text("small")
    command = copy_curl(card(page, "Try a prediction"))
    assert "secret" not in command
    assert json.loads(run_in_shell(command, tmp_path, PARAFIT_KEY="full-secret"))["predictions"] == ["small"]
    choose_file(page, "known.csv", clouds())
    expect(card(page, "Score a file")).to_contain_text("Wrong on 0 of 60")
    go_to(page, "Studies")
    run_study(page, "Normality")
    expect_plots(page, 1)

    for address, content in [
        (report, "Candidates, best first"),
        ("/#/models", "typical probability"),
        ("/#/models/locked-species", "get locked-species@1"),
        ("/#/data", "locked@1"),
        ("/#/data/locked", "get locked@1"),
        ("/#/studies", "What would you like to know?"),
    ]:
        # A new tab has no key.
        page = page.context.new_page()
        dialog = page.get_by_role("dialog")
        page.goto(address)
        enter("full-secret")
        expect(page.locator("main")).to_contain_text(content)
        expect(page.get_by_role("alert")).to_have_count(0)


def test_the_api_reference_needs_no_other_server(page):
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("Select model", exact=True)).to_be_visible()
