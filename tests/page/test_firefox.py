"""The main journey in Debian's Firefox, over WebDriver BiDi. Playwright needs a newer Firefox."""

import json
import re
import shutil
import subprocess
from contextlib import closing
from itertools import count

import pytest

from tests.docs import ROOT
from tests.server import wait_for

websocket = pytest.importorskip("websocket", reason="websocket-client is not installed")

_ENTER = "\ue007"


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self.send("session.new", capabilities={})
        self.id = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate(self, code):
        return self.send("script.evaluate", expression=code, target={"context": self.id}, awaitPromise=True)[
            "result"
        ]

    def find(self, selector):
        code = f"document.querySelector({selector!r})"
        return {"sharedId": wait_for(lambda: self.evaluate(code).get("sharedId"))}

    def wait_for_text(self, text):
        wait_for(lambda: text in self.evaluate("document.body.innerText")["value"])

    def choose_file(self, path):
        self.send("input.setFiles", context=self.id, element=self.find("[type=file]"), files=[str(path)])

    def type(self, selector, text):
        self.find(selector)
        self.evaluate(f"document.querySelector({selector!r}).focus()")
        keys = [{"type": move, "value": key} for key in text for move in ("keyDown", "keyUp")]
        self.send(
            "input.performActions", context=self.id, actions=[{"type": "key", "id": "keys", "actions": keys}]
        )


@pytest.fixture
def tab(tmp_path):
    if not (firefox := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not on PATH")
    # Offline, Firefox still reaches loopback, and makes none of its own calls to other hosts.
    command = [firefox, "--headless", "--offline", "--profile", tmp_path, "--remote-debugging-port", "0"]
    log = tmp_path / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            address = wait_for(lambda: re.search(r"ws://\S+(?=\s)", log.read_text()))[0]
            with closing(
                websocket.create_connection(f"{address}/session", 60, suppress_origin=True)
            ) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


def test_from_a_file_to_predictions(tab, server):
    tab.send("browsingContext.navigate", context=tab.id, url=server.url, wait="complete")
    tab.choose_file(ROOT / "examples/iris.csv")
    tab.type("[data-keep='Column to predict']", "species")
    tab.type("form .primary", _ENTER)
    tab.wait_for_text("Candidates, best first")
    tab.send("browsingContext.reload", context=tab.id, wait="complete")
    tab.type("[data-keep=petal_length]", f"1,4{_ENTER}")
    tab.wait_for_text("Read “1,4” as 1.4")
    assert tab.evaluate("document.querySelector('.value').innerText")["value"] == "setosa"
    tab.choose_file(ROOT / "examples/iris.csv")
    tab.wait_for_text("of 150 (")
    drawn = "[...document.querySelectorAll('.plot img')].filter(image => image.naturalWidth).length"
    wait_for(lambda: tab.evaluate(drawn)["value"] == 4)
