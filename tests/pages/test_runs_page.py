import pytest

from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.store import Store
from tests.stored_runs import record_run, save_rows


def list_names(app):
    return [button.label for button in app.button if (button.key or "").startswith("name ")]


def click_button(app, label):
    return next(button for button in app.button if button.label == label).click().run()


def get_text(app):
    return " ".join(element.value for element in (*app.markdown, *app.caption))


def test_runs_page_shows_results_and_follows_new_rows(run_page):
    cell = build_cell(protocol="ols", d=3, effect=1)
    record_run(Store(), {cell: 12})
    save_rows(Store(), cell, range(4))
    assert "**-0.5000**" in get_text(app := run_page("runs"))  # The mean estimate is 0.5.
    save_rows(Store(), cell, range(4, 12))
    assert "**75.0%**" in get_text(app.run())  # The estimates 9/3, 10/3 and 11/3 are over 1.96 from 1.


def test_runs_page_shows_range_and_table_of_several_cells(run_page):
    cells = [build_cell(protocol="ols", d=3, effect=effect) for effect in (1, 2)]
    for cell in cells:
        save_rows(Store(), cell, range(4))
    run_id = record_run(Store(), dict.fromkeys(cells, 4))
    app = run_page("runs").button(f"name {run_id}").click().run()
    assert "**-1.5000 to -0.5000**" in get_text(app)
    assert len(app.dataframe[0].value) == 2


@pytest.mark.parametrize(("query", "count"), [("", 10), ("SEED 100111", 1), ("squares", 10), ("boosting", 0)])
def test_runs_page_lists_one_page_of_matching_runs(run_page, query, count):
    for seed in range(100_100, 100_112):
        record_run(Store(), {build_cell(protocol="ols", seed=seed): 5})
    app = run_page("runs").text_input[0].set_value(query).run()
    assert len(list_names(app)) == count


def test_select_all_deletes_only_matching_runs_after_confirmation(run_page):
    for protocol, seed in (("ols", 1), ("lasso", 1), ("lasso", 2)):
        record_run(Store(), {build_cell(protocol=protocol, seed=seed): 5})
    app = run_page("runs").text_input[0].set_value("lasso").run()
    app = click_button(click_button(app, "Select all"), "Delete")
    assert len(Store().list_runs()) == 3
    # `AppTest` reruns the whole page, where a browser reruns only the dialog, so the dialog must be opened again.
    next(button for button in app.button if button.label == "Delete").click()
    click_button(app, "Delete for good")
    assert [run.cells[0].settings["protocol"] for run in Store().list_runs()] == ["ols"]
