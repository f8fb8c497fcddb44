import re
import subprocess
import sys

from tests.docs import DOCUMENTED_ADDRESS, ROOT


def test_the_examples_print_what_they_say(start_server, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.M | re.S)
    script = "".join(blocks).replace(f"http://{DOCUMENTED_ADDRESS}", start_server().url)
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(blocks) == 3
    assert done.stdout.splitlines() == re.findall(r"^print\(.*  # (.*)", script, re.M)
