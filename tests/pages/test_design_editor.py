import pytest

from dnnate_core import simulate
from dnnate_core.designs.formula.spec import FormulaSpec
from dnnate_core.designs.formula.templates import TEMPLATES
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.simulation.store import Store
from dnnate_core.ui.links import build_run_link

ESTIMAND_LABELS = [estimand.label for estimand in ESTIMANDS.values()]
LOYALTY = FormulaSpec.from_toml(TEMPLATES["Loyalty scheme"]).format_toml()


def find_input(app, label_prefix):
    return next(widget for widget in app.text_input if widget.label.startswith(label_prefix))


def get_link_design(app):
    return app.session_state["simulate values"]["design"]


def test_editor_previews_a_draft_and_applies_it(run_page):
    app = run_page("simulate").button("editor.open").click().run()
    find_input(app, "Effect").set_value("3 + 0*age").run()
    assert [float(metric.value) for metric in app.metric if metric.label in ESTIMAND_LABELS] == [3, 3, 3]
    assert get_link_design(app) == "paper"
    app.button("editor.apply").click().run()
    assert get_link_design(app) == LOYALTY.replace("1 + 2 * member", "3 + 0 * age")
    assert not app.exception


def test_editor_points_to_an_error_and_keeps_the_draft(run_page):
    app = run_page("simulate", design=LOYALTY).button("editor.open").click().run()
    find_input(app, "Effect").set_value("1 + membr").run()
    assert "1 + membr\n    ^^^^^" in [code.value for code in app.code]
    assert app.button("editor.apply").disabled
    app.button("editor.add").click().run()
    find_input(app, "Covariate 3: name").set_value("membr").run()
    assert not app.button("editor.apply").disabled


def test_editor_loads_a_template_and_an_upload(run_page):
    app = run_page("simulate").button("editor.open").click().run()
    app.selectbox("editor.template").set_value("Drug and recovery").run()
    assert find_input(app, "Name").value == "Drug and recovery"
    app.file_uploader[0].set_value(("design.toml", b"name = ", "text/plain")).run()
    assert app.error and find_input(app, "Name").value == "Drug and recovery"
    app.file_uploader[0].set_value(("design.toml", LOYALTY.encode(), "text/plain")).run()
    app.button("editor.apply").click().run()
    assert get_link_design(app) == LOYALTY


@pytest.mark.parametrize("design", ["design.toml", "side_effect:design"])
def test_link_neither_reads_a_file_nor_imports_a_module(run_page, tmp_path, monkeypatch, design):
    (tmp_path / "design.toml").write_text(LOYALTY)
    (tmp_path / "side_effect.py").write_text("open('imported', 'w').close()")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    app = run_page("simulate", design=design)
    assert app.error and get_link_design(app) == "paper"
    assert not (tmp_path / "imported").exists()


def test_sweep_compares_a_formula_design_with_a_builtin_one(run_page):
    app = run_page("sensitivity", vary="design", by="nothing", design_values=["sparse", LOYALTY])
    assert not app.error
    assert app.multiselect("sensitivity.design_values").value == ["sparse", LOYALTY]


def test_runs_page_lists_a_formula_design_by_name_and_links_to_it(run_page):
    simulate(design=LOYALTY, protocol="ols", n=100, replications=2, workers=1, progress=False)
    assert "Loyalty scheme" in run_page("runs").button[0].label
    app = run_page("simulate", **build_run_link(*Store().list_runs()).query)
    assert get_link_design(app) == LOYALTY
    assert any(" of 2 intervals" in text.value for text in app.markdown)
