import json
import re
import socket
import subprocess
import sys

import pytest

from parafit.server.settings import Settings, read_settings
from tests.docs import ROOT, run_examples
from tests.server import clean_environment, free_port


@pytest.fixture
def refusal_to_start(tmp_path):
    def run(*arguments, **variables):
        done = subprocess.run(
            [sys.executable, "-m", "parafit", "serve", "--port=0", *arguments],
            env=clean_environment(PARAFIT_DATA_DIR=tmp_path, **variables),
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("PARAFIT_MAX_ORDER", "many", "valid integer"),
        ("PARAFIT_MAX_ORDER", "0", "at least 1"),
        ("PARAFIT_MAX_ODRER", "3", "no such limit"),
        ("PARAFIT_DATABASE_URL", "mysql://me:secret@127.0.0.1/db", "postgresql://"),
    ],
)
def test_a_bad_setting_gets_one_line(refusal_to_start, variable, value, reason):
    line = refusal_to_start(**{variable: value})
    assert variable in line
    assert reason in line
    assert "secret" not in line


def test_a_port_in_use_gets_one_line(refusal_to_start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal_to_start(f"--port={taken.getsockname()[1]}")


def test_a_missing_database_gets_one_line_without_its_password(refusal_to_start):
    line = refusal_to_start(PARAFIT_DATABASE_URL=f"postgresql://me:secret@127.0.0.1:{free_port()}/db")
    assert "PARAFIT_DATABASE_URL" in line
    assert "secret" not in line


def test_without_keys_it_refuses_to_listen_beyond_loopback(refusal_to_start):
    assert "PARAFIT_API_KEYS" in refusal_to_start("--host=0.0.0.0")


def test_lists_and_limits_are_read_from_variables(monkeypatch):
    monkeypatch.setenv("PARAFIT_API_KEYS", "one, two,")
    monkeypatch.setenv("PARAFIT_MAX_BODY_BYTES", "1000")
    settings = read_settings()
    assert (settings.api_keys, settings.max.body_bytes, settings.max.order) == (("one", "two"), 1000, 30)
    assert "two" not in repr(settings)


def test_optional_parts_are_not_imported_at_the_start():
    code = "import sys, parafit.server.api.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"distributed", "psycopg", "matplotlib"} & set(loaded)


def test_the_manual_lists_every_setting_and_its_example_runs(server):
    listed = re.findall(
        r"^\| `PARAFIT_([A-Z_]+?)(?:_<NAME>)?`", (ROOT / "docs/running.md").read_text(), re.MULTILINE
    )
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)
    (output,) = run_examples("docs/running.md", server)
    assert json.loads(output)["kind"] == "models"


def test_starting_does_not_load_pandas():
    check = "import sys, parafit.server.api.app; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
