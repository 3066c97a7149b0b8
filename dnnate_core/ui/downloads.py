"""Download buttons."""

import mimetypes
from collections.abc import Callable, Sequence

import streamlit as st

from dnnate_core.reporting.output import format_csv
from dnnate_core.simulation.results import CellResult, build_replications_frame, build_summary_frame
from dnnate_core.studies.study import Study


def render_download(label: str, file_name: str, build_text: Callable[[], str]) -> None:
    """`build_text` is called only when the button is clicked."""
    mime = mimetypes.guess_type(file_name)[0] or "text/plain"
    st.download_button(label, build_text, f"dnnate-{file_name}", mime, icon=":material/download:", on_click="ignore")


def render_result_downloads(read: Callable[[], Sequence[CellResult]]) -> None:
    with st.container(horizontal=True):
        render_download("Summary CSV", "summary.csv", lambda: format_csv(build_summary_frame(read())))
        render_download("Replications CSV", "replications.csv", lambda: format_csv(build_replications_frame(read())))
        render_download("LaTeX", "table.tex", lambda: Study(tuple(read())).to_latex())
