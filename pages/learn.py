"""Why does it work, and when does it break?"""

from dataclasses import replace

import streamlit as st

from dnnate_core.lessons.course import LESSONS, NOTATION
from dnnate_core.lessons.lesson import PRECOMPUTED_REPLICATIONS
from dnnate_core.lessons.takeaways import Conclusion
from dnnate_core.settings import Setting, define_choices, define_range
from dnnate_core.simulation.cell import SEED
from dnnate_core.simulation.results import CellResult
from dnnate_core.ui import results as components
from dnnate_core.ui import session
from dnnate_core.ui.chart import render_chart_row
from dnnate_core.ui.comparison import render_comparison_table
from dnnate_core.ui.form import SettingsForm
from dnnate_core.ui.replay import REPLAY, render_replay_card
from dnnate_core.ui.running import render_live_results
from dnnate_core.ui.text import display_errors, escape_markdown

LESSONS_BY_NAME = {lesson.name: lesson for lesson in LESSONS}
TITLES = {lesson.name: f"{number}. {lesson.title}" for number, lesson in enumerate(LESSONS, start=1)}
LESSON = Setting("lesson", "Lesson", LESSONS[0].name, "", define_choices(TITLES))
SAMPLES_HELP = "Step through them with + and see each arrive."
SAMPLES = Setting("samples", "Samples shown", 100, SAMPLES_HELP, define_range(1, PRECOMPUTED_REPLICATIONS))
BATCHES = Setting("batches", "Batches", 1, "Multiplies the samples of a live run.", define_range(1, 100))
STATE_KEY = "lesson and state"

form = SettingsForm("learn", [LESSON, SAMPLES, SEED, BATCHES, REPLAY, *(lesson.state_setting for lesson in LESSONS)])
name = form.render_widget("lesson", as_pills=True, format_func=TITLES.get, label_visibility="collapsed", wrap=True)
lesson = LESSONS_BY_NAME[name]
state = form[name]


def show_stored_samples() -> None:
    form.values.update({setting.name: setting.default for setting in (SEED, BATCHES, REPLAY)})


def count_samples() -> int:
    return lesson.get_replication_count(state, form["seed"]) * (form["batches"] if form["seed"] else 1)


def submit_samples() -> None:
    with display_errors():
        session.submit_request(lesson.build_cells(state, form["seed"]), count_samples())


def start_live_run() -> None:
    show_stored_samples()
    form.randomise_seed()
    submit_samples()


def extend_live_run() -> None:
    form.values["batches"] += 1
    submit_samples()


# A live run and a replay belong to one state of one lesson. Any other opens on its stored samples.
if st.session_state.get(STATE_KEY, (name, state)) != (name, state):
    show_stored_samples()
st.session_state[STATE_KEY] = name, state
cells, count = lesson.build_cells(state, form["seed"]), count_samples()
is_replaying = lesson.has_replay and form["replay"] is not None
lesson_area, replay_area = st.columns([3, 2], gap="medium") if is_replaying else (st.container(), None)

with lesson_area:
    st.title(lesson.question, anchor=False)
    st.markdown(lesson.introduction)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form.render_widget(name, as_pills=True, wrap=True)
        visible_count = form.render_widget("samples", width=150, step=1) if lesson.has_replay else count
        if not session.find_requests(cells):
            st.button("Run live on new samples", icon=":material/casino:", on_click=start_live_run)
        if form["seed"]:
            st.button("Back to the stored samples", type="tertiary", on_click=show_stored_samples)


def render_takeaway(results: list[CellResult], can_extend: bool) -> None:
    takeaway = lesson.describe_result(*results)
    with st.container(border=True, key="takeaway"):
        st.subheader(takeaway.conclusion.value, anchor=False)
        st.markdown(escape_markdown(takeaway.evidence))
        if can_extend and takeaway.conclusion in (Conclusion.TOO_FEW_SAMPLES, Conclusion.OVERFITTING_UNDETECTED):
            st.button(
                "Draw more samples", key="draw more", type="primary", icon=":material/add:", on_click=extend_live_run
            )


def render_results(results: list[CellResult], is_running: bool) -> None:
    is_complete = all(len(result.rows) == count for result in results)
    if not is_running and not is_complete:
        st.button("Draw the missing samples", type="primary", icon=":material/play_arrow:", on_click=submit_samples)
    results = [replace(result, rows=result.rows.head(visible_count)) for result in results]
    if min(result.rows["estimate"].count() for result in results) < (1 if lesson.has_replay else 2):
        st.info("The first samples are on their way." if is_running else "These samples have not been drawn yet.")
        return
    chart_area, text_area = (st.container(), st.container()) if is_replaying else st.columns([2, 1], gap="medium")
    with text_area:
        render_takeaway(results, bool(form["seed"]) and is_complete and not is_running and not lesson.has_replay)
    with chart_area:
        if lesson.has_replay and not is_running:
            form.render_selectable_chart("replay", lesson.plot_result(*results, form["replay"])[0], "replication")
        else:
            charts = lesson.plot_result(*results)
            render_chart_row(charts, len(charts))
    if lesson.has_replay and not is_running:
        with replay_area or text_area:
            render_replay_card(form, results[0])
    if lesson.rival_protocols:
        render_comparison_table(results)
    if any(result.failure_counts for result in results):
        components.render_warnings(results)


with lesson_area:
    render_live_results(cells, count, render_results)
link = form.publish_link()
with st.expander("Formulas, and the world behind this lesson"):
    for formula in lesson.formulas:
        st.latex(formula)
    st.caption(NOTATION)
    components.render_design(cells[0])
settings = {name: value for name, value in cells[0].settings.items() if value is not None}
components.render_reproduction(settings | {"protocol": [cell.protocol.name for cell in cells]}, count, link)
