"""Do the published results reproduce, and where do they fall short of 95%?"""

import pandas as pd
import streamlit as st

from dnnate_core.paper import overview, tables
from dnnate_core.paper.overview import CoverageSource
from dnnate_core.paper.published import CITATION, load_published
from dnnate_core.protocols.paper.architectures import ARCHITECTURES
from dnnate_core.reporting.charts.heat_map import DISAGREEMENT_MARK, UNDERCOVERAGE_MARK, plot_heat_map
from dnnate_core.reporting.charts.tables import plot_shortfalls, plot_standard_errors
from dnnate_core.reporting.charts.template import ChartTemplate
from dnnate_core.reporting.output import format_csv
from dnnate_core.reporting.study_text import HEADLINE_SETTINGS
from dnnate_core.settings import Setting, define_choices
from dnnate_core.simulation.metrics import compute_acceptance_band
from dnnate_core.simulation.results import CellResult, load_precomputed_results
from dnnate_core.ui import results as components
from dnnate_core.ui.chart import render_chart_row
from dnnate_core.ui.downloads import render_download
from dnnate_core.ui.form import SettingsForm

SOURCE_LABELS = {"ours": "Ours, adjusted", "counted": "Ours, counted", "published": "Published"}
COVERAGE_LABELS = {"ours": "Adjusted coverage", "counted": "Counted coverage", "published": "Published coverage"}
CELL_LABELS = {
    overview.format_cell_id(cell): f"Architecture {cell.settings['architecture']} · {tables.format_design_name(cell)}"
    for cell in load_published()
}
LOWEST_CELL = min(load_published(), key=lambda cell: load_published()[cell]["coverage"])
SETTINGS = (
    Setting("coverage", "Coverage", "ours", "", define_choices(SOURCE_LABELS)),
    Setting("cell", "Selected result", overview.format_cell_id(LOWEST_CELL), "", define_choices(CELL_LABELS)),
)


@st.cache_resource(show_spinner=False)
def load_tables() -> tuple[dict[str, CellResult], pd.DataFrame, dict[str, pd.DataFrame]]:
    results = load_precomputed_results(load_published())
    cells = tables.build_comparison_frame(results)
    cells["name"] = [tables.format_design_name(result.cell) for result in results]
    return {overview.format_cell_id(result.cell): result for result in results}, cells, tables.build_all_tables(results)


@st.cache_resource(show_spinner=False)
def get_tiles(source: CoverageSource) -> pd.DataFrame:
    return overview.build_tile_frame(list(load_tables()[0].values()), source)


@st.cache_resource(show_spinner=False)
def get_heat_map(source: CoverageSource, cell_id: str) -> ChartTemplate:
    return plot_heat_map(get_tiles(source), COVERAGE_LABELS[source], cell_id)


@st.cache_resource(show_spinner=False)
def get_shortfall_charts(design_name: str) -> tuple[ChartTemplate, ChartTemplate]:
    cells = load_tables()[1]
    return plot_standard_errors(cells), plot_shortfalls(cells[cells["name"] == design_name], tables.SHORTFALL_LABELS)


def explain_source(source: CoverageSource) -> str:
    count = int(cells["replications"].min())
    text = (
        "Coverage is the share of intervals that contain the true effect. Each result rests on "
        f"{count:,} replications, that is, simulated samples."
    )
    if source is CoverageSource.ADJUSTED:
        return (
            f"{text} Adjusting takes out the luck of those samples, which leaves an error of at most "
            f"{100 * cells['adjusted_coverage_mcse'].max():.1f} points."
        )
    low, high = compute_acceptance_band(count)
    return f"{text} A valid interval then covers anywhere from {low:.1%} to {high:.1%} by chance."


def render_cell_card(result: CellResult, tile: pd.Series) -> None:
    form.render_widget("cell", format_func=CELL_LABELS.get, label_visibility="collapsed")
    widths = ", ".join(map(str, ARCHITECTURES[tile["architecture"]]))
    st.caption(f"A network with hidden layers of {widths} units, on samples of {result.cell.n:,} rows.")
    agreement_colour, verdict_colour = ("orange" if tile[name] else "gray" for name in ("disagrees", "undercovers"))
    st.markdown(
        f":{agreement_colour}-badge[Ours {tile['agreement']}] :{verdict_colour}-badge[Coverage: {tile['verdict']}]"
    )
    st.table(overview.build_cell_table(result), border="horizontal", alt="The published figures beside ours")
    query = {name: str(result.cell.settings[name]) for name in HEADLINE_SETTINGS}
    query["replications"] = str(len(result.rows))
    st.page_link("pages/simulate.py", label="Open it on Simulate", icon=":material/casino:", query_params=query)


results, cells, frames = load_tables()
form = SettingsForm("tables", SETTINGS)
with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    st.title("Paper tables", anchor=False, width="content")
    source = CoverageSource(
        form.render_widget(
            "coverage", as_pills=True, wrap=True, label_visibility="collapsed", format_func=SOURCE_LABELS.get
        )
    )
tiles = get_tiles(source)
st.markdown(f"**{overview.describe_tiles(tiles, source)}**")
map_column, cell_column = st.columns([5, 3], gap="medium")
with map_column:
    form.render_selectable_chart("cell", get_heat_map(source, form["cell"]), "id")
result = results[form["cell"]]
with cell_column, st.container(border=True):
    render_cell_card(result, tiles.set_index("id").loc[form["cell"]])
cell_column.caption(explain_source(source))
form.publish_link()
marked_lines = {
    f"{UNDERCOVERAGE_MARK} Short of 95% by over a point": overview.name_tiles(tiles[tiles["undercovers"]]),
    f"{DISAGREEMENT_MARK} Ours differs from the paper's": overview.name_tiles(
        tiles[tiles["disagrees"]], with_agreement=True
    ),
}
for column, (heading, lines) in zip(st.columns(2, gap="medium"), marked_lines.items(), strict=True):
    column.markdown("\n- ".join([f"**{heading}**", *(lines or ["None"])]))

design_name = tables.format_design_name(result.cell)
st.subheader(f"Architecture {result.cell.settings['architecture']} at {design_name}", anchor=False)
components.render_histograms(result.rows, result.cell.truth)

st.subheader("Why coverage falls short", anchor=False)
st.markdown(
    "The gap between the counted and the adjusted coverage is the luck of the samples. The rest comes from bias, or "
    "from a standard error that is smaller than the true spread of the estimates."
)
render_chart_row(get_shortfall_charts(design_name), 2)
shortfalls = tables.build_shortfall_table(cells[cells["name"] == design_name])
components.render_table(shortfalls, "The shortfall of each architecture, by cause")

st.subheader("The tables", anchor=False)
for tab, (title, frame) in zip(st.tabs(list(frames), default=tables.TITLES["constant"]), frames.items(), strict=True):
    with tab:
        components.render_table(frame, title)
st.caption(
    "d is the number of covariates, and R the number of replications. Adjusted is the adjusted coverage. "
    f"The oracle is given the true models. Values in brackets are from the supplement to {CITATION}."
)
all_results = list(results.values())
with st.container(horizontal=True):
    render_download("CSV", "tables.csv", lambda: format_csv(tables.build_export_frame(all_results)))
    render_download("LaTeX", "tables.tex", lambda: tables.format_document(all_results, "latex", with_shortfalls=True))
