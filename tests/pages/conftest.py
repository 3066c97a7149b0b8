import sys
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from dnnate_core.ui import server

PAGES_DIRECTORY = Path(__file__).parents[2] / "pages"


@pytest.fixture
def run_page(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest leaves it changed.

    def run_script(name, **link):
        app = AppTest.from_file(PAGES_DIRECTORY / f"{name}.py", default_timeout=60)
        app.query_params.update(link)
        app.session_state["reproduction"] = True
        assert not app.run().exception
        return app

    yield run_script
    server.close_runner()
