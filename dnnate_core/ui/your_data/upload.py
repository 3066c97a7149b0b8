"""The upload of a table."""

import streamlit as st

from dnnate_core.analysis import example
from dnnate_core.data.reading import EXTENSIONS
from dnnate_core.ui.text import escape_markdown
from dnnate_core.ui.your_data.state import AnalysisSession, load_example, replace_state
from dnnate_core.ui.your_data.table_input import TABLE_LIMIT, TableInput

MAX_MEGABYTES = 100


def render_uploader(state: AnalysisSession) -> None:
    key, label = f"upload {st.session_state.setdefault('removal_count', 0)}", "Upload a table with one row a unit"
    st.file_uploader(label, EXTENSIONS, key=key, on_change=_load_upload, args=(key,), max_upload_size=MAX_MEGABYTES)
    st.caption(
        f"Up to {TABLE_LIMIT.row_count:,} rows and {TABLE_LIMIT.value_count:,} cells. The table is never written to "
        "disk, and no other visitor can see it. It stays in the server's memory until you remove it, or until the "
        "server discards your session, two minutes or more after you close or reload the tab."
    )
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        shape = "{:,} rows, {:,} columns".format(*state.frame.shape) if len(state.frame) else "not read"
        st.markdown(f"**{escape_markdown(state.file_name.strip())}** · {shape}", width="content")
        if not state.is_example:
            st.button("Remove", icon=":material/close:", type="tertiary", on_click=_remove_upload)
    if state.is_example:
        st.caption(example.DESCRIPTION)


def _load_upload(key: str) -> None:
    """An unreadable file also replaces the table, so that no earlier result appears to describe it."""
    if upload := st.session_state[key]:
        replace_state(AnalysisSession(TableInput(upload.name, upload.getvalue())))
    else:
        load_example()


def _remove_upload() -> None:
    st.session_state["removal_count"] += 1
    load_example()
