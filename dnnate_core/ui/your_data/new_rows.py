"""The scoring of another table with a policy."""

import streamlit as st

from dnnate_core.analysis.policy import PolicyResult
from dnnate_core.data.new_rows import describe_flags, read_new_rows
from dnnate_core.data.reading import EXTENSIONS
from dnnate_core.reporting.output import format_csv
from dnnate_core.reporting.policy_text import POLICY_LABELS
from dnnate_core.ui.downloads import render_download
from dnnate_core.ui.text import display_errors, escape_markdown
from dnnate_core.ui.your_data.state import build_key
from dnnate_core.ui.your_data.table_input import TABLE_LIMIT
from dnnate_core.ui.your_data.upload import MAX_MEGABYTES

PREVIEW_ROW_COUNT = 100


@st.fragment
def render_new_rows(policy: PolicyResult) -> None:
    with st.card("Score new rows", icon=":material/checklist:"), display_errors():
        left, right = st.columns([2, 1])
        label = "A table with the same covariates. It is as private as the first."
        upload = left.file_uploader(label, EXTENSIONS, key=build_key("new rows"), max_upload_size=MAX_MEGABYTES)
        names = list(policy.values)
        name = right.selectbox("Treat by", names, names.index(policy.recommendation), POLICY_LABELS.__getitem__)
        if upload is None:
            return
        rows = read_new_rows(upload.getvalue(), policy.heterogeneity.table, upload.name, TABLE_LIMIT)
        scored = policy.score_rows(rows, name)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Treat **{scored['treat'].sum():,}** of the {len(scored):,} rows.", width="content")
            render_download("Scored rows CSV", "scored.csv", lambda: format_csv(scored))
        if warning := describe_flags(rows.flags):
            st.warning(escape_markdown(f"{warning} See the column flag."), icon=":material/warning:")
        added_first = ["treat", "effect", "flag", *rows.frame]
        st.dataframe(scored[added_first].head(PREVIEW_ROW_COUNT), hide_index=True, alt="The first scored rows")
