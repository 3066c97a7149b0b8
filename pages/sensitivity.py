"""What happens as one thing changes?"""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from dnnate_core.reporting.adjustment_text import explain_adjustment
from dnnate_core.reporting.charts.sweep import plot_curves
from dnnate_core.reporting.output import format_csv
from dnnate_core.reporting.sweep_tables import build_curves_frame, build_sweep_table
from dnnate_core.reporting.sweep_text import describe_sweep, describe_sweep_status
from dnnate_core.settings import Setting, define_choices
from dnnate_core.simulation.cell import CELL_SETTING_NAMES, SETTINGS, find_inactive_settings
from dnnate_core.simulation.options import POWER, PRECISION, REPLICATIONS
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.stopping import RunSize
from dnnate_core.simulation.sweep import DEFAULT_VALUES, EXAMPLE_REPLICATIONS, EXAMPLE_SETTINGS, Sweep, sort_values
from dnnate_core.ui import results as components
from dnnate_core.ui import session
from dnnate_core.ui.chart import render_chart_row
from dnnate_core.ui.downloads import render_download, render_result_downloads
from dnnate_core.ui.form import SettingsForm
from dnnate_core.ui.power import render_sample_size
from dnnate_core.ui.running import read_results, render_live_results, render_run_button
from dnnate_core.ui.text import escape_markdown

LABELS = {"nothing": "Nothing"} | {name: SETTINGS[name].label for name in DEFAULT_VALUES}
AXIS_SETTINGS = {
    f"{name}_values": replace(SETTINGS[name], name=f"{name}_values", label=f"{LABELS[name]}: values", default=values)
    for name, values in DEFAULT_VALUES.items()
}
REFERENCE_SETTINGS = [replace(SETTINGS[name], name=f"{name}_reference", default=None) for name in DEFAULT_VALUES]
QUESTIONS = {"sweep": "What happens as one thing changes?", "power": "How many rows do I need?"}
RUN_LENGTHS = {"replications": "a count", "precision": "a precision"}
PAGE_SETTINGS = (
    *(replace(SETTINGS[n], default=EXAMPLE_SETTINGS.get(n, SETTINGS[n].default)) for n in CELL_SETTING_NAMES),
    Setting("vary", "Vary", "dropout", "The setting along the horizontal axis.", define_choices(DEFAULT_VALUES)),
    Setting("by", "With a line for each", "model", "A second setting.", define_choices(LABELS)),
    Setting(
        "ask",
        "Run each point to",
        "replications",
        "The same number of samples at every point, or as many as each needs for a precise coverage.",
        define_choices(RUN_LENGTHS),
    ),
    replace(REPLICATIONS, label="Samples at each point", default=EXAMPLE_REPLICATIONS),
    replace(PRECISION, default=0.02),
    Setting("question", "Question", "sweep", "", define_choices(QUESTIONS)),
    replace(
        SETTINGS["effect"],
        name="detect",
        label="Effect to detect",
        default=0.2,
        description="The true average effect, in the units of the outcome.",
    ),
    POWER,
)


def render_power_question() -> None:
    with st.sidebar:
        settings = form.render_cell_settings({"n": [form["n"]], "effect": [None]})
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        effect, target_power = form.render_widget("detect", width=160), form.render_widget("power", width=160)
    form.publish_link()
    render_sample_size(settings | {"effect": effect}, target_power, controls)


def has_effect(name: str, other_name: str) -> bool:
    """Return whether the setting `name` has an effect at any value of the axis `other_name`."""
    points = [{other_name: value} for value in form[f"{other_name}_values"]] if other_name in DEFAULT_VALUES else [{}]
    return any(name not in find_inactive_settings(form.values | point) for point in points)


def render_axes() -> dict[str, list[Any]]:
    """Render both axes, and return the values of those that have an effect."""
    axes: dict[str, list[Any]] = {}
    for selector, other_selector in (("vary", "by"), ("by", "vary")):
        name_column, values_column = st.columns([2, 4], vertical_alignment="bottom")
        with name_column:
            name = form.render_widget(selector, format_func=LABELS.get)
        if name not in DEFAULT_VALUES or name in axes:
            continue
        if has_effect(name, form[other_selector]):
            form.values[f"{name}_values"] = sort_values(name, form[f"{name}_values"])
            with values_column:
                axes[name] = form.render_widget(f"{name}_values", wrap=True)
        else:
            values_column.caption(f"{LABELS[name]} has no effect with the settings in the sidebar.")
    return axes


def render_run_size() -> RunSize:
    with st.sidebar:
        mode = form.render_widget("ask", format_func=RUN_LENGTHS.get)
    if mode == "precision":
        return session.create_precision(form.render_widget("precision"))
    return form.render_widget("replications")


def render_sweep_results(sweep: Sweep, results: list[CellResult], is_running: bool) -> None:
    if (curves := build_curves_frame(sweep, results)).empty:
        components.render_warnings(results)
        st.info("The first points are on their way." if is_running else "Press **Run**. All points fill in together.")
        return
    findings = list(map(escape_markdown, describe_sweep(sweep, results)))
    answer = f"**{findings[0]}** " if findings else ""
    st.markdown(answer + escape_markdown(describe_sweep_status(sweep, results)))
    render_chart_row(plot_curves(sweep, curves).values(), 3)
    if findings[1:]:
        st.markdown("  \n".join(findings[1:]))
    st.caption(
        "Coverage is the share of 95% intervals that contain the true effect, and bias is the estimate's average "
        "error. Each point rests on many replications, that is, simulated samples, and its band shows how far other "
        "samples could move it (95%). Dashed lines are the targets. Dotted lines are the oracle, which is given the "
        "true models."
    )
    render_sweep_table(sweep, results, is_running)
    components.render_warnings(results)


def render_sweep_table(sweep: Sweep, results: list[CellResult], is_running: bool) -> None:
    name, labels = f"{sweep.setting}_reference", sweep.value_labels
    reference = form[name] if form[name] in labels else sweep.points[0].value
    key = f"reference of {sweep.setting}"
    st.session_state[key] = reference
    st.selectbox(
        "Measure changes from",
        list(labels),
        format_func=labels.__getitem__,
        key=key,
        width=250,
        on_change=lambda: form.set_value(name, st.session_state[key]),
    )
    table = build_sweep_table(sweep, results, reference)
    components.render_table(table, "Each point, and its paired differences from the reference")
    st.caption(
        "± is one standard error from having only so many samples. A change compares two points sample by sample. "
        + explain_adjustment([result.summary for result in results])
    )
    if not is_running:
        render_download("This table as CSV", "sweep.csv", lambda: format_csv(table))


def render_sweep_question() -> None:
    axes_column, run_column = st.columns([3, 1])
    with axes_column:
        axes = render_axes()
    with st.sidebar:
        base_settings = form.render_cell_settings(axes)
    with run_column:
        size = render_run_size()
    link = form.publish_link()
    if form["vary"] not in axes:
        st.info("Choose another setting to vary, or change the design or the method in the sidebar.")
        render_live_results([], 1, lambda *_: None)  # The progress of runs with other settings.
        return
    sweep = Sweep.from_axes(base_settings, axes)
    with run_column, st.container(gap="xxsmall"):
        render_run_button(sweep.cells, size, randomise_seed=form.randomise_seed)
    render_live_results(sweep.cells, size, partial(render_sweep_results, sweep))
    components.render_reproduction(base_settings | axes, size, link)
    render_result_downloads(lambda: read_results(sweep.cells, size))


form = SettingsForm(
    "sensitivity", [*PAGE_SETTINGS, *AXIS_SETTINGS.values(), *REFERENCE_SETTINGS], multi_valued=tuple(AXIS_SETTINGS)
)
with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    st.title("Sensitivity", anchor=False, width="content")
    question = form.render_widget(
        "question", as_pills=True, format_func=QUESTIONS.get, label_visibility="collapsed", wrap=True
    )
if question == "power":
    render_power_question()
else:
    render_sweep_question()
