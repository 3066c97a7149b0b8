import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from dnnate_core.ui.server import MIDDLEWARE


@pytest.mark.parametrize(
    ("origin", "is_allowed"),
    [(None, True), ("https://class.example:8443", True), ("https://other.example", False), ("null", False)],
)
def test_cross_origin_websocket_never_reaches_streamlit(origin, is_allowed):
    events = []

    async def app(*_):
        events.append("reached")

    async def send(message):
        events.append(message["type"])

    for middleware in MIDDLEWARE:
        app = middleware.cls(app)
    headers = [(b"host", b"class.example:8443"), *([(b"origin", origin.encode())] if origin else [])]
    with ThreadPoolExecutor() as pool:  # The browser tests keep an event loop running in the main thread.
        pool.submit(asyncio.run, app({"type": "websocket", "headers": headers}, None, send)).result()
    assert events == ["reached" if is_allowed else "websocket.close"]
