import re

import pytest
from playwright.sync_api import expect

from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.store import Store
from tests.browser.conftest import run_server
from tests.stored_runs import save_rows


@pytest.fixture
def store(home):
    """Three runs, which differ in their sample size. The one with 300 rows is the latest."""
    store = Store(home / "store.sqlite")
    for row_count in (100, 200, 300):
        save_rows(store, build_cell(protocol="ols", d=3, n=row_count), range(3))
    return store


def get_button(scope, label):
    return scope.get_by_role("button", name=re.compile(rf"\b{label}$"))


def test_runs_page_deletes_and_extends_the_clicked_run(store, home, open_page):
    with run_server(home, "--workers=1") as url:
        page = open_page(f"{url}/runs")
        expect(get_button(page, "rows")).to_have_count(3)
        expect(get_button(page, "Delete")).to_have_count(0)

        get_button(page, "200 rows").click()
        get_button(page, "Delete").click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("200 rows")
        assert len(store.list_runs()) == 3
        get_button(dialog, "Delete for good").click()
        expect(get_button(page, "rows")).to_have_count(2)
        expect(get_button(page, "Delete")).to_have_count(0)
        assert [run.cells[0].n for run in store.list_runs()] == [300, 100]

        get_button(page, "100 rows").press("Enter")
        count_field = page.get_by_role("textbox", name="Extend to")
        count_field.fill("200,000")
        get_button(page, "Run").click()
        expect(page.get_by_text("Nothing was started")).to_be_visible()
        assert [run.requested_count for run in store.list_runs()] == [3, 3]
        count_field.fill("5")
        get_button(page, "Run").click()
        expect(page.get_by_text(re.compile(r"(?<!of )(?<!Running )5 replications"))).to_be_visible()
        assert [(run.cells[0].n, run.completed_count) for run in store.list_runs()] == [(100, 5), (300, 3)]
