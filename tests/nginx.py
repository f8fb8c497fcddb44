"""An nginx of our own on loopback, with TLS and the `location` that the manual shows."""

import re
import shutil
import ssl
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.docs import DOCUMENTED_ADDRESS, ROOT
from tests.server import free_port, is_listening, wait_for

_CONFIGURATION = """
daemon off;
master_process off;
pid pid;
events {}
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate certificate;
        ssl_certificate_key key;
        %s
    }
}
"""
_NEW_CERTIFICATE = (
    "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate "
    "-subj /CN=parafit -addext subjectAltName=IP:127.0.0.1"
)


@contextmanager
def behind_nginx(server, folder):
    """A client whose base is the service's sub-path."""
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("nginx is not installed")
    (location,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/running.md").read_text(), re.DOTALL)
    location, port = location.replace(f"http://{DOCUMENTED_ADDRESS}", server.url), free_port()
    (folder / "nginx.conf").write_text(_CONFIGURATION % (port, location))
    subprocess.run(_NEW_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=folder / "certificate")
    url = f"https://127.0.0.1:{port}/parafit/"
    with (
        httpx.Client(base_url=url, verify=trust, timeout=120, trust_env=False) as client,
        subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process,
    ):
        try:
            wait_for(lambda: is_listening(port) or process.poll() is not None)
            yield client
        finally:
            process.terminate()
