"""`dnnate app`."""

import os
import socket
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dnnate_core.cli.options import add_executor_options, add_setting
from dnnate_core.errors import InputError
from dnnate_core.execution.addresses import is_loopback
from dnnate_core.settings import Setting, define_range
from dnnate_core.simulation.options import WORKERS

PORT = Setting("port", "Port", "the first free one from 8501", "The port to listen on.", define_range(1, 65535))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="The address to listen on. 0.0.0.0 serves other people.")
    add_setting(parser, PORT)
    parser.add_argument(
        "--shared",
        action="store_true",
        help="Keep visitors apart and limit their work, as --host does, behind a proxy on this machine.",
    )
    add_executor_options(parser)


def run_command(arguments: Namespace) -> None:
    host, port = arguments.host, arguments.port and PORT.parse(arguments.port)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port or 0), family=family).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on host {host!r}, port {port or 'any'}: {error}.") from None
    if arguments.workers:
        os.environ["DNNATE_WORKERS"] = str(WORKERS.parse(arguments.workers))
    if arguments.scheduler:
        from dnnate_core.execution.dask_cluster import DaskExecutor

        DaskExecutor(arguments.scheduler).close()
        os.environ["DNNATE_SCHEDULER"] = arguments.scheduler
    if arguments.shared:
        os.environ["DNNATE_SHARED"] = "1"

    flags = [f"--server.address={host}", *([f"--server.port={port}"] if port else [])]
    if host not in ("0.0.0.0", "::"):
        flags += [f"--browser.serverAddress={f'[{host}]' if ':' in host else host}"]
    # Other people reach the server by names that cannot be known here.
    host_names = ("*",) if arguments.shared or not is_loopback(host) else ("localhost", "127.0.0.1", host)
    flags += [f"--server.allowedHosts={name}" for name in host_names]

    from streamlit.web.cli import main

    main(["run", str(_find_app_file()), *flags], prog_name="streamlit")


def _find_app_file() -> Path:
    """A wheel has the dashboard inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    return package / "dashboard" / "app.py" if (package / "dashboard").is_dir() else package.parent / "app.py"
