"""A real server and a real browser. Without Chromium these tests skip, unless DNNATE_NEED_BROWSER is set."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

TIMEOUT_MS = 120_000


@contextmanager
def run_server(home, *options):
    """Yield the URL of `dnnate app`, with its store in the directory `home`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
    command = [sys.executable, "-m", "dnnate_core.cli", "app", f"--port={address[1]}", *options]
    environment = os.environ | {"DNNATE_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(command, env=environment, cwd=home, stdout=subprocess.DEVNULL) as process:
        try:
            while not is_listening(address):
                assert process.poll() is None, "The server exited during its startup."
                time.sleep(0.05)
            yield "http://{}:{}".format(*address)
        finally:
            process.terminate()


def is_listening(address):
    with socket.socket() as client:
        return client.connect_ex(address) == 0


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("DNNATE_NEED_BROWSER") else pytest.skip)("Chromium is not on the PATH")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


@pytest.fixture(scope="session")
def server_url(browser, tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("home")) as url:
        yield url


@pytest.fixture(scope="session")
def shared_server_url(browser, tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("home"), "--shared") as url:
        yield url


@pytest.fixture
def open_page(browser):
    """Open a URL as a new visitor. A traceback on the page, or a request to another host, fails the test."""
    pages, request_urls = [], []

    def open_url(url):
        page = browser.new_context(viewport={"width": 1400, "height": 1600}).new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.on("request", lambda request: request_urls.append(request.url))
        page.goto(url)
        pages.append(page)
        return page

    yield open_url
    tracebacks = [text for page in pages for text in page.get_by_test_id("stException").all_inner_texts()]
    for page in pages:
        page.context.close()
    assert not tracebacks
    assert not [url for url in request_urls if url.startswith("http") and not url.startswith("http://127.0.0.1:")]
