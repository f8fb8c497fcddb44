"""Starting Parafit and its peers as servers on loopback."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import joblib
import orjson

from tests.server import Server, clean_environment, free_port, wait_for

MLSERVER = Path(".tools/mlserver/bin/mlserver").absolute()
PIECE = 1 << 20
JSON = {"content-type": "application/json"}


@contextmanager
def parafit(**settings):
    """As a user runs it, with the access log on."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), PARAFIT_DEBUG="false", PYTHONWARNINGS="", **settings) as server,
    ):
        server.client.timeout = 900
        yield server


@contextmanager
def _serving(command, port, ready_path, **environment):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=clean_environment(**environment), start_new_session=True, **quiet)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=900, trust_env=False)

    def is_ready():
        assert process.poll() is None, f"{command} stopped"
        with suppress(httpx.TransportError):
            return client.get(ready_path).is_success

    try:
        wait_for(is_ready)
        yield client
    finally:
        client.close()
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def plain_service():
    port = free_port()
    options = ["--port", str(port), "--no-access-log", "--timeout-keep-alive", "900"]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.plain_service:app", *options]
    with (
        tempfile.TemporaryDirectory() as folder,
        _serving(command, port, "/docs", MODELS_FOLDER=folder) as client,
    ):
        yield client


@contextmanager
def mlserver(estimator):
    """At its fastest on one core: no worker pool, metrics or access log."""
    port = free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port()}
    settings |= {"parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    settings["grpc_max_message_length"] = 1 << 28
    model = {"name": "model", "implementation": "mlserver_sklearn.SKLearnModel"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings |= {"metrics_dir": name, "environments_dir": name}
        joblib.dump(estimator, folder / "model.joblib")
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "model-settings.json").write_text(
            json.dumps(model | {"parameters": {"uri": "model.joblib"}})
        )
        with _serving(
            [MLSERVER, "start", name], port, "/v2/models/model/ready", OPENBLAS_NUM_THREADS=1
        ) as client:
            yield client, settings["grpc_port"]


@contextmanager
def on_core(core):
    """Processes started inside are held to that core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(cores)[core]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def encode(body):
    return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)


def call(client, path, body=None, **request):
    """A request to repeat. Encoding it and decoding the reply are the client's work, and are not timed."""
    if body is not None:
        request = {"content": encode(body), "headers": JSON}
    built = client.build_request("POST", path, **request)
    content = built.read()
    # Given one piece, httpx copies all that is left of it after each write.
    pieces = [content[at : at + PIECE] for at in range(0, len(content), PIECE)]

    def send():
        reply = client.post(path, content=pieces, headers=built.headers)
        assert reply.is_success, reply.text
        return reply

    return send
