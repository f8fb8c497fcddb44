"""Reloading, losing the connection, cancelling and changing one's mind."""

import pytest

from tests.page.steps import (
    as_csv,
    ask,
    button,
    card,
    choose_file,
    clouds,
    delete,
    expect,
    go_to,
    run_study,
    search,
)
from tests.server import wait_for


@pytest.fixture(params=["sqlite", "postgres, two workers"])
def service(request, start_server):
    if request.param == "sqlite":
        return request.getfixturevalue("server")
    return start_server(workers=2, PARAFIT_DATABASE_URL=request.getfixturevalue("postgres").new_database())


def stored(client, route, name):
    return client.get(route, params={"name": name}).json()["items"]


def test_a_search_outlives_a_reload_a_lost_connection_and_another_file(visit, service):
    page, client = visit(service), service.client
    ask(page, "long.csv", clouds([*"abcdefghijkl", "species"], n_rows=4000), "species")
    page.get_by_text("Search options").click()
    page.get_by_label("Number of folds").fill("400")

    # The default search keeps to a budget, so it could end before it is cancelled.
    def prolong(route):
        body = route.request.post_data_json
        body["request"]["search"]["components"] = [2, 3, 4]
        route.continue_(post_data=body)

    page.route("**/jobs", prolong, times=1)
    with page.expect_response("**/jobs") as submitted:
        button(page, "Find the best model").click()
    job = f"/jobs/{submitted.value.json()['id']}"
    page.route(f"**{job}", lambda route: route.fulfill(json=client.get(job).json() | {"progress": 0.25}))
    page.reload()
    expect(page.get_by_label("Number of folds")).to_have_value("400")
    expect(page.locator("progress")).to_have_attribute("value", "0.25")
    page.unroute_all(behavior="wait")
    ask(page, "short.csv", clouds(), "species")
    expect(page.get_by_text("Comparing models of species in long@1")).to_be_visible()
    page.context.set_offline(True)
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    button(page, "Cancel").click()
    page.context.set_offline(False)
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    assert client.get(job).json()["status"] == "cancelled"
    assert stored(client, "/models", "long-species") == []

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/jobs", lose_the_answer)
    button(page, "Find the best model").click()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    page.unroute_all(behavior="wait")
    page.reload()
    expect(card(page, "Candidates")).to_be_visible()
    jobs = client.get("/jobs?limit=2").json()["items"]
    assert [job["status"] for job in jobs] == ["succeeded", "cancelled"]
    assert len(stored(client, "/models", "short-species")) == 1


def test_an_upload_that_is_cancelled_after_it_arrived_is_not_kept(page, client):
    held = []
    page.route("**/datasets", lambda route: held.append(route))
    choose_file(page, "regretted.csv", clouds())
    button(page, "Cancel").click()
    with page.expect_response("**/datasets") as uploaded:
        held[0].continue_()
    assert uploaded.value.status == 201
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    assert stored(client, "/datasets", "regretted") == []


def test_choices_outlive_another_reading_back_and_reload_but_not_another_file(page, client):
    rows = [[i // 5 + 100, f"1.{200 + i}", i % 7, "ab"[i // 5 % 2]] for i in range(60)]
    content = as_csv(["patient", "dose", "age", "outcome"], rows)
    ask(page, "visits.csv", content, "outcome")
    page.get_by_label("Keep rows together by").select_option("patient")
    page.get_by_role("checkbox", name="age").uncheck()
    page.get_by_text("Search options").click()
    page.get_by_label("Number of folds").fill("3")
    page.get_by_text("Reading options").click()
    page.get_by_label("Decimal mark").select_option(",")
    button(page, "Read the file again").click()
    expect(card(page, "Add your data")).to_contain_text("1200")
    with page.expect_request("**/jobs") as sent:
        search(page)
    data = sent.value.post_data_json["request"]["data"]
    assert (data["features"], data["group_column"]) == (["dose"], "patient")
    expect(page.get_by_text("Tested on 3 shuffled folds")).to_contain_text("same patient were kept together")

    page.go_back()
    expect(page.get_by_text("This name is in use, for a model of outcome")).to_be_visible()
    choose_file(page, "visits.csv", content)
    expect(card(page, "Add your data")).to_contain_text("1.201")
    expect(page.get_by_label("Column to predict")).to_have_value("")
    page.get_by_label("Column to predict").select_option("outcome")
    page.get_by_role("checkbox", name="dose").uncheck()
    page.reload()
    expect(page.get_by_role("checkbox", name="age")).to_be_checked()
    expect(page.get_by_role("checkbox", name="dose")).not_to_be_checked()

    go_to(page, "Data")
    page.get_by_label("Find by name").fill("visits")
    page.get_by_role("link", name="visits@3").click()
    delete(page, "Delete the data set")
    expect(page.locator("tbody th > a")).to_have_text(["visits@2"])
    go_to(page, "Fit")
    expect(page.get_by_label("Column to predict")).to_have_count(0)


def test_a_new_study_stops_a_slow_one(page, client):
    ask(page, "slow.csv", clouds([*"abcdefghijkl", "species"], n_rows=1000), "species")
    go_to(page, "Studies")
    page.get_by_label("Samples").fill("30000")
    with page.expect_response("**/jobs") as submitted:
        run_study(page, "Bias and variance")
    job = f"/jobs/{submitted.value.json()['id']}"
    page.get_by_role("radio", name="Normality").check()
    page.get_by_label("Column to predict").select_option("")
    expect(run_study(page, "Normality")).to_contain_text("No: it is not bell-shaped")
    wait_for(lambda: client.get(job).json()["status"] == "cancelled")
    expect(page.locator(".eyebrow")).to_have_text("Normality · 12 columns of slow@1")
