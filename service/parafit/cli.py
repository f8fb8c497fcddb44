"""The `parafit` command."""

import os
import sys
from argparse import ArgumentParser
from importlib.metadata import version

from parafit.errors import ParafitError
from parafit.server.settings import read_settings

# The core has its own threads, which BLAS's would fight. These are read when NumPy is first imported.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main() -> None:
    parser = ArgumentParser(prog="parafit", description="Fit, select and serve parametric models over HTTP.")
    parser.add_argument("--version", action="version", version=version("parafit"))
    command = parser.add_subparsers(required=True, dest="command").add_parser(
        "serve", help="start the service", epilog="Other settings come from PARAFIT_* variables."
    )
    command.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    command.add_argument("--port", type=int, default=8000, help="0 picks a free one (default: %(default)s)")
    command.add_argument("--workers", type=int, default=1, help="processes (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.workers < 1:
        sys.exit("parafit: --workers should be at least 1.")

    if sys.platform == "win32":
        sys.exit("parafit: the service needs Linux, macOS or another POSIX system. Use WSL or the container.")

    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    from parafit.server.api.server import serve

    try:
        serve(read_settings(), arguments.host, arguments.port, arguments.workers)
    except ParafitError as error:
        sys.exit(f"parafit: {error.detail}")
