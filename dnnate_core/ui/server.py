"""The state and the middleware of the server: the runner that all sessions share, and the visitor cookie."""

import os
import secrets
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from dnnate_core.ui.streamlit_internals import keep_uploads_in_memory, retain_generated_downloads

if TYPE_CHECKING:
    from dnnate_core.simulation.runner import Runner

COOKIE = "dnnate_visitor"
COOKIE_MAX_AGE = 30 * 24 * 3600

_runners: list[Runner] = []
_lock = threading.Lock()
# Set during the lifespan of a server. A page that runs without one, as in `AppTest`, warms up no workers.
is_serving = threading.Event()


def get_runner() -> Runner:
    from dnnate_core.simulation.runner import Runner  # Imports pandas, which would delay the server's start.

    with _lock:
        if not _runners:
            workers, scheduler = os.environ.get("DNNATE_WORKERS"), os.environ.get("DNNATE_SCHEDULER")
            _runners.append(Runner.open(workers or None, scheduler, keep_warm=True))
        return _runners[0]


def close_runner() -> None:
    with _lock:
        while _runners:
            _runners.pop().close()


@asynccontextmanager
async def manage_lifespan(_: object) -> AsyncIterator[None]:
    keep_uploads_in_memory()
    retain_generated_downloads()
    # The browser takes a second or two to open and fetch its scripts, which hides the time of these imports.
    threading.Thread(target=import_module, args=("dnnate_core.ui.results",), daemon=True).start()
    is_serving.set()
    yield
    is_serving.clear()
    close_runner()


def _set_visitor_cookie(app: ASGIApp) -> ASGIApp:
    """A session ends with a reload, and a visitor must still be able to stop their run after one."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookie = f"{COOKIE}={secrets.token_urlsafe()}; Max-Age={COOKIE_MAX_AGE}; Path=/; HttpOnly; SameSite=Lax"
                MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        # Only an HTML response sets it, because a proxy may cache scripts and fonts for all visitors.
        request = HTTPConnection(scope) if scope["type"] == "http" else None
        is_new = request and "text/html" in request.headers.get("accept", "") and COOKIE not in request.cookies
        await app(scope, receive, send_with_cookie if is_new else send)

    return handle_request


def _require_same_origin(app: ASGIApp) -> ASGIApp:
    """Streamlit also rejects a cross-origin WebSocket, but only after asking a public service for our address."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope["type"] == "websocket" else Headers()
        is_foreign = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
        await (WebSocketClose(WS_1008_POLICY_VIOLATION) if is_foreign else app)(scope, receive, send)

    return handle_request


MIDDLEWARE = [Middleware(_require_same_origin), Middleware(_set_visitor_cookie)]
