"""`parafit serve` as a process of its own, for tests and benchmarks."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=90):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} seconds"
        time.sleep(0.05)
    return value


def clean_environment(**variables):
    """This process's environment, without any setting that could point at a real service."""
    foreign = ("PARAFIT_", "AWS_", "DASK_", "PG", "PROMETHEUS_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return kept | {"AWS_EC2_METADATA_DISABLED": "true"} | {name: str(v) for name, v in variables.items()}


class Server:
    """Variables are given in full, as in `Server(folder, PARAFIT_API_KEYS="secret")`."""

    def __init__(self, folder: Path, workers=1, **environment):
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = Path(environment.get("PARAFIT_DATA_DIR", folder / "data"))
        self.log_path = folder / "server.log"
        # A NumPy warning becomes a 500, which no test expects.
        defaults = {"PARAFIT_DEBUG": "true", "PYTHONWARNINGS": "error::RuntimeWarning"}
        self.environment = {**defaults, "PARAFIT_DATA_DIR": self.data_dir, **environment}
        self.workers = workers
        self.client = httpx.Client(timeout=120, trust_env=False)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def log(self):
        return self.log_path.read_text()

    def start(self):
        """Start on a free port. `client` and `url` follow it."""
        command = [sys.executable, "-m", "parafit", "serve", "--port", "0", "--workers", str(self.workers)]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                env=clean_environment(**self.environment),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        try:
            with self.process.stdout as output:
                address = re.search(r"http://[\d.]+:\d+", output.readline())
            assert address, f"the server did not start:\n{self.log}"
            self.url = self.client.base_url = address[0]
            wait_for(self._is_ready)
        except BaseException:
            self.close()
            raise

    def _is_ready(self):
        assert self.process.poll() is None, f"the server stopped:\n{self.log}"
        with suppress(httpx.TransportError):
            return self.client.get("/health", timeout=2).is_success

    def kill(self):
        """`kill -9`, for the server and its workers."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def restart(self, **environment):
        """Kill the server, and start another on the same store."""
        self.kill()
        self.environment |= environment
        self.start()

    def close(self):
        self.kill()
        self.client.close()
