"""The landing page. Does this method give valid intervals on this design?"""

import streamlit as st

from dnnate_core.formatting import capitalise_first
from dnnate_core.reporting.charts import coverage
from dnnate_core.reporting.study_text import label_cells
from dnnate_core.settings import Setting, define_choices, define_range
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.cell import CELL_SETTING_NAMES, SETTINGS
from dnnate_core.simulation.grid import MAX_CELLS, build_grid
from dnnate_core.simulation.options import REPLICATIONS
from dnnate_core.simulation.results import CellResult
from dnnate_core.ui import results as components
from dnnate_core.ui.chart import render_chart
from dnnate_core.ui.comparison import REFERENCE, render_comparison, render_rivals_toggle
from dnnate_core.ui.downloads import render_result_downloads
from dnnate_core.ui.form import SettingsForm
from dnnate_core.ui.naive_interval import check_sample_type, render_naive_comparison
from dnnate_core.ui.network import render_network
from dnnate_core.ui.replay import REPLAY, render_replay_card
from dnnate_core.ui.running import read_results, render_live_results, render_run_button
from dnnate_core.ui.text import escape_markdown

SOURCE = Setting(
    "source",
    "Results that come with dnnate",
    "read",
    "Read them, or compute them again on this machine.",
    define_choices(("read", "recompute")),
)
SHOWN_CELL = Setting("show", "Show in detail", None, "", define_range(1, MAX_CELLS))
PAGE_SETTINGS = (*(SETTINGS[name] for name in CELL_SETTING_NAMES), REPLICATIONS, SOURCE, SHOWN_CELL, REFERENCE, REPLAY)

introduction, diagram = st.columns([2, 1], vertical_alignment="center")
introduction.title("dnnate", anchor=False)
introduction.markdown(
    "Estimate a treatment's effect with neural networks, and test the 95% interval.  \n"
    "Here the data is simulated, so the true effect is known. Bring a table to **Your data**."
)
form = SettingsForm("simulate", PAGE_SETTINGS, multi_valued=("protocol", "architecture"))
with st.sidebar:
    settings = form.render_cell_settings()
    render_rivals_toggle(form)
# These settings are positions in the list of cells, so they lose their meaning when that list changes.
axes = form["protocol"], form["architecture"]
if st.session_state.setdefault("simulate axes", axes) != axes:
    st.session_state["simulate axes"] = axes
    form.values.update({setting.name: setting.default for setting in (SHOWN_CELL, REFERENCE)})
link = form.publish_link()
check_sample_type(form)
cells, fresh = build_grid(**settings), form["source"] == "recompute"
if any(precomputed.count_rows(cell.key) for cell in cells):
    with st.sidebar:
        form.render_widget("source")
labels = dict(enumerate(label_cells(cells), start=1))
default_number = 1 if len(form["protocol"]) > 1 else len(cells)  # The architecture that was added last.
shown_index = (form["show"] if form["show"] in labels else default_number) - 1

with introduction, st.container(horizontal=True, vertical_alignment="bottom"):
    count = form.render_widget("replications", width=130)
    render_run_button(cells, count, fresh=fresh, randomise_seed=form.randomise_seed)
with diagram:
    render_network(cells[shown_index])
st.caption(f"A replication is one simulated sample of {cells[0].n:,} rows. {components.describe_design(cells[0])}")


def render_results(results: list[CellResult], is_running: bool) -> None:
    if not any(len(result.rows) for result in results):
        prompt = "Press **Run** to draw samples, estimate the effect in each, and count the intervals that cover it."
        st.info("The first replications are on their way." if is_running else prompt)
        if not (is_running or fresh) and any(precomputed.count_rows(cell.replace(seed=0).key) for cell in cells):
            st.button("Show the results that come with dnnate", on_click=form.set_value, args=("seed", 0))
        return
    if len(form["protocol"]) > 1:
        render_comparison(form, results)
    if len(results) > 1:
        form.render_widget(
            "show",
            choices=list(labels),
            fallback=default_number,
            as_pills=True,
            format_func=lambda number: escape_markdown(capitalise_first(labels[number])),
            label_visibility="collapsed",
            wrap=True,
        )
    result = results[shown_index]
    if has_estimates := result.rows["estimate"].notna().any():
        components.render_answer(result)
        components.render_headline(result)
        render_naive_comparison(result)
        components.render_histograms(result.rows, result.cell.truth)
    elif not len(result.rows):
        st.info("Its first replications are on their way." if is_running else "Press **Run** to compute this one.")
    if len(results) > 1 and len(form["protocol"]) == 1:
        components.render_summaries(results)
    components.render_warnings(results)
    if has_estimates:
        render_intervals(result, is_running)
        components.render_adjustment_note([result])
        components.render_details(result.rows, result.cell.truth, key="simulate details")


def render_intervals(result: CellResult, is_running: bool) -> None:
    """Render the replay beside the intervals, so that the result of a click is in view."""
    rows, truth, index = result.rows, result.cell.truth, None if is_running else form["replay"]
    left, right = st.columns(2)
    if is_running:
        with left:
            render_chart(coverage.plot_ranked_intervals(rows, truth))
    else:
        with left:
            form.render_selectable_chart("replay", coverage.plot_ranked_intervals(rows, truth, index), "replication")
        with right:
            render_replay_card(form, result)
    with right if index is None else st.container():
        render_chart(coverage.plot_running_coverage(rows, truth))


render_live_results(cells, count, render_results, fresh=fresh)
components.render_formulas(cells[0])
components.render_reproduction(settings, count, link, fresh=fresh)
render_result_downloads(lambda: read_results(cells, count, fresh=fresh))
