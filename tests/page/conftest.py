import shutil
from contextlib import ExitStack, contextmanager

import pytest

DESKTOP = {"width": 1280, "height": 900}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


# Playwright keeps an event loop running in this thread, so it must stop before other tests start their own.
@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    api.expect.set_options(timeout=60_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@contextmanager
def _visit(browser, server, **options):
    """A tab that fails its test on a script error, a breach of the policy or a request to another server."""
    faults = []

    def on_console(message):
        # The browser also logs each refusal from the service, which tests provoke.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith((f"{server.url}/", "data:")):
            faults.append(f"asked for {request.url}")

    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(base_url=server.url, permissions=permissions, **options) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", on_console)
        page.on("request", on_request)
        page.goto("/")
        yield page
    assert not faults


@pytest.fixture
def visit(browser):
    """Opens the page of a server."""
    with ExitStack() as tabs:
        yield lambda server, viewport=DESKTOP, **options: tabs.enter_context(
            _visit(browser, server, viewport=viewport, **options)
        )


@pytest.fixture
def page(visit, server):
    return visit(server)
