"""What only a raw socket can show: upgrades, limits, stalls, admission and draining."""

import asyncio
import json
import signal
import socket
from contextlib import contextmanager
from http.client import HTTPResponse

import pytest

from parafit.server.api.admission import Admission
from parafit.server.api.problems import RefusedError
from parafit.server.settings import Settings
from tests.api.calls import SET_B, classifier, predict, refusal
from tests.server import Server, is_listening, wait_for

FIT = json.dumps({"spec": {"kind": "gaussian"}, "data": SET_B}).encode()
SIZED = f"Content-Length: {len(FIT)}"
JAVA = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAAAAIAAAAB")


def connect(server):
    return socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=60)


def head(*headers, path="/models"):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def reply_on(connection):
    with HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, json.load(reply)


@contextmanager
def admitted_fit(server):
    """A fit that has its place, and whose body has yet to be sent."""
    with connect(server) as connection:
        connection.sendall(head(SIZED, "Expect: 100-continue"))
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        yield connection


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"PARAFIT_MAX_BODY_BYTES": 1000, "PARAFIT_MAX_FILE_BYTES": 5000, "PARAFIT_STALL_SECONDS": 3}
    admission = {"PARAFIT_HEAVY_REQUESTS": 1, "PARAFIT_HEAVY_WAIT_SECONDS": 0.2}
    with Server(tmp_path_factory.mktemp("strict"), **limits, **admission) as server:
        yield server


def test_a_body_survives_an_offer_to_upgrade(server):
    chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(FIT), FIT)
    with connect(server) as connection:
        for request in (head(SIZED, *JAVA) + FIT, head("Transfer-Encoding: chunked", *JAVA) + chunked):
            connection.sendall(request)
            assert reply_on(connection)[1]["n_rows"] == 6
        connection.sendall(head(SIZED, "Expect: 100-continue", *JAVA))
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(FIT)
        assert reply_on(connection)[0] == 201


@pytest.mark.parametrize("request_bytes", [b"nonsense\r\n\r\n", b"CONNECT localhost:1 HTTP/1.1\r\n\r\n"])
def test_what_is_not_a_request_gets_400(server, request_bytes):
    with connect(server) as connection:
        connection.sendall(request_bytes)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(
    ("path", "limit"), [("/datasets", "FILE"), ("/models", "BODY"), ("/models/b/predict", "BODY")]
)
def test_a_declared_size_is_refused_before_the_body_is_sent(strict, path, limit):
    with connect(strict) as connection:
        connection.sendall(
            head("Content-Length: 5001", "Content-Type: multipart/form-data; boundary=b", path=path)
        )
        status, problem = reply_on(connection)
    assert status == 413
    assert f"PARAFIT_MAX_{limit}_BYTES" in problem["detail"]


@pytest.mark.parametrize("path", ["/models", "/models/b/predict"])
def test_an_undeclared_size_is_refused_as_it_arrives(strict, path):
    with connect(strict) as connection:
        connection.sendall(head("Transfer-Encoding: chunked", path=path) + b"3e9\r\n" + b" " * 1001 + b"\r\n")
        assert reply_on(connection)[0] == 413


def test_only_heavy_work_is_refused_while_the_places_are_taken(strict):
    client = strict.client
    model = classifier(client, SET_B)
    with admitted_fit(strict) as connection:
        busy = client.post("/models", content=FIT)
        assert "busy" in refusal(busy, 429)
        assert int(busy.headers["retry-after"]) > 0
        assert (
            client.post(f"/models/{model['id']}/predict", json={"data": {"dataset": "d"}}).status_code == 429
        )
        assert predict(client, model, [[1]])["predictions"] == ["a"]
        assert client.get("/health").is_success
        assert client.post("/jobs", json={"kind": "models", "request": json.loads(FIT)}).status_code == 202
        assert reply_on(connection)[1]["code"] == "body_stalled"
    assert client.post("/models", content=FIT).status_code == 201


def test_places_go_in_order_and_within_the_bytes_allowed():
    async def scenario():
        admission = Admission(Settings(heavy_requests=3, heavy_bytes=100, heavy_wait_seconds=60))
        running, seen = [], []

        async def work(size):
            async with admission.place(size):
                running.append(size)
                seen.append(list(running))
                await asyncio.sleep(0.01)
                running.remove(size)

        await asyncio.gather(*map(work, [60, 30, 500, 1]))
        assert seen == [[60], [60, 30], [500], [1]]
        admission = Admission(Settings(heavy_requests=1, heavy_wait_seconds=0))
        async with admission.place(1):
            with pytest.raises(RefusedError):
                await work(1)

    asyncio.run(scenario())


def test_sigterm_finishes_the_requests_under_way(start_server):
    server = start_server()
    with admitted_fit(server) as connection:
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: not is_listening(server.client.base_url.port))
        connection.sendall(FIT)
        assert reply_on(connection)[0] == 201
    assert server.process.wait(60) in (0, -signal.SIGTERM)
    assert '"status":201' in server.log
