"""A dashboard in its own process, and a client that uses its WebSocket as a browser does."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any

import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

DNNATE_COMMAND = (sys.executable, "-m", "dnnate_core.cli")


def list_workers(process: psutil.Process) -> list[psutil.Process]:
    """Return the children of `process`, except for the resource tracker that a progress bar starts."""
    return [child for child in process.children() if "dnnate_core.execution.worker" in child.cmdline()]


@contextmanager
def start_server(home: Path | str, *options: str, script: Path | None = None) -> Iterator[tuple[str, psutil.Popen]]:
    """Yield the address and the process of `dnnate app`, or of another Streamlit script."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*DNNATE_COMMAND, "app", f"--port={port}", *options]
    if script:
        flags = [f"--server.port={port}", "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
        command = [sys.executable, "-m", "streamlit", "run", str(script), *flags]
    environment = os.environ | {"DNNATE_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
    with psutil.Popen(command, env=environment, cwd=home, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}", process
        finally:
            if process.poll() is None:
                process.terminate()


class DashboardClient:
    """Each method returns the seconds until the server has sent the whole page."""

    def __init__(self, address: str) -> None:
        cookie = {"Cookie": f"dnnate_visitor={token_hex()}"}
        url = f"{address.replace('http', 'ws')}/_stcore/stream"
        self._socket = connect(url, additional_headers=cookie, max_size=None, proxy=None, ping_interval=None)
        self._page = self._query = ""
        self._buttons: dict[str, str] = {}
        self._refresh: Any = None

    def open_page(self, page: str = "", query: str = "") -> float:
        self._buttons.clear()
        self._page, self._query = page, query
        return self._rerun()

    def has_button(self, label: str) -> bool:
        return label in self._buttons

    def click_button(self, label: str) -> float:
        return self._rerun(widget_states={"widgets": [{"id": self._buttons[label], "trigger_value": True}]})

    def poll_until_idle(self) -> list[float]:
        """Refresh as often as the page asks, until it stops asking."""
        times = []
        while self._refresh:
            time.sleep(self._refresh.interval)
            times.append(self._rerun(fragment_id=self._refresh.fragment_id, is_auto_rerun=True))
        return times

    def close(self) -> None:
        self._socket.close()

    def _rerun(self, **state: Any) -> float:
        start, refresh = time.perf_counter(), None
        request = BackMsg(rerun_script=ClientState(page_name=self._page, query_string=self._query, **state))
        self._socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self._socket.recv(timeout=300, decode=False))
            kind, element = message.WhichOneof("type"), message.delta.new_element
            if kind == "auto_rerun":
                refresh = message.auto_rerun
            elif kind == "page_info_changed":
                self._query = message.page_info_changed.query_string
            elif element.HasField("button"):
                self._buttons[element.button.label] = element.button.id
            elif element.HasField("exception") or element.alert.format == element.alert.ERROR:
                raise RuntimeError(element.exception.message or element.alert.body)
            elif kind == "script_finished" and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                if message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                    self._refresh = refresh
                return time.perf_counter() - start
