"""The API, the page and `/docs` behind a real nginx, over TLS and under a sub-path."""

import json

import httpx
import pytest

from tests.api.calls import SET_B, classifier, post, predict, refusal
from tests.api.test_stopping import LONG, logged_statuses
from tests.nginx import behind_nginx
from tests.server import Server, wait_for


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), PARAFIT_API_KEYS="key") as server:
        yield server


@pytest.fixture(scope="module")
def proxied(keyed, tmp_path_factory):
    with behind_nginx(keyed, tmp_path_factory.mktemp("nginx")) as client:
        client.headers["Authorization"] = "Bearer key"
        yield client


@pytest.fixture
def tab(browser, proxied):
    """It fails its test if it asks for anything outside the sub-path, or for a file that is not there."""
    base, asked = str(proxied.base_url), []
    with browser.new_context(base_url=base, ignore_https_errors=True) as context:
        context.set_default_timeout(60_000)
        context.on("request", lambda request: asked.append(request.url))
        context.on("response", lambda reply: reply.status == 404 and asked.append(f"404 {reply.url}"))
        yield context.new_page()
    assert [url for url in asked if not url.removeprefix("blob:").startswith((base, "data:"))] == []


def test_a_file_goes_to_a_prediction(proxied):
    # Over the 1 MiB that nginx allows unless told otherwise.
    file = {"file": ("rows.csv", b"x,y\n" + b"1.1,a\n2.1,a\n5.1,b\n7.1,b\n" * 50_000)}
    data = {"dataset": proxied.post("datasets", files=file).json()["id"], "target": "y"}
    classifier(proxied, data, "m")
    assert predict(proxied, {"id": "m@1"}, [[1]])["predictions"] == ["a"]
    assert post(proxied, "models/m/update", 201, data=data, force=True)["n_rows"] == 400_000
    assert "not known" in refusal(proxied.get("models", headers={"Authorization": "Bearer other"}), 401)


@pytest.mark.parametrize(
    ("asked", "reached"), [("models/?limit=1", "models?limit=1"), ("docs/", "docs"), ("../parafit", "")]
)
def test_a_redirect_stays_on_tls_and_under_the_sub_path(proxied, asked, reached):
    reply = proxied.get(proxied.base_url.join(asked), follow_redirects=True)
    assert (reply.status_code, reply.url) == (200, proxied.base_url.join(reached))


def test_work_stops_when_the_client_of_the_proxy_leaves(keyed, proxied):
    with pytest.raises(httpx.ReadTimeout):
        proxied.post("model-selection", json=LONG, timeout=httpx.Timeout(60, read=1))
    assert wait_for(lambda: logged_statuses(keyed), 20) == [400]


def test_the_reference_loads_and_calls_the_service(tab):
    tab.goto("docs")
    tab.locator('[data-path="/health"]').click()
    with tab.expect_response("**/health") as answered:
        tab.get_by_role("button", name="Execute").click()
    assert json.loads(answered.value.text())["status"] == "ok"


def test_the_page_loads_and_calls_the_service(tab, proxied):
    classifier(proxied, SET_B, "listed")
    tab.goto("#/models")
    tab.get_by_label("API key").fill("key")
    tab.get_by_role("button", name="Continue").click()
    tab.get_by_text("listed").first.wait_for()
