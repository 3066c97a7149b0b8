"""The widgets that say how the rows were sampled and assigned."""

from typing import Any

import streamlit as st

from dnnate_core.ui.your_data.state import build_key

OPTION_NAMES = ("cluster", "weights", "propensity", "drop_duplicates")


def select_sampling_options(column_names: list[str]) -> dict[str, Any]:
    """Render the widgets in an expander, and return their values as keyword arguments of `prepare_table`."""
    values = [st.session_state.get(build_key(name)) for name in OPTION_NAMES]
    label = "Clusters, weights and experiments"
    with st.expander(
        f"{label} ({count} set)" if (count := sum(map(bool, values))) else label,
        type="compact",
        key=build_key("sampling"),
    ):
        left, right = st.columns(2)
        with left:
            description = "Rows that share a value were sampled or treated together, like the pupils of a class."
            cluster = _select_column("cluster", "Cluster", column_names, "None: independent rows", description)
        with right:
            description = "With a survey's weights, the estimate is the effect in its population."
            weights = _select_column("weights", "Sampling weights", column_names, "None: these rows", description)
        propensity = st.selectbox(
            "Known probability of treatment",
            column_names,
            None,
            key=build_key("propensity"),
            help="For an experiment. No propensity network is fitted, and the balance of the covariates is tested.",
            placeholder="Type a number such as 0.5, or choose a column",
            accept_new_options=True,
            persist_state="session",
        )
        drop_duplicates = st.checkbox(
            "Leave out rows that repeat an earlier row", key=build_key("drop_duplicates"), persist_state="session"
        )
    return dict(zip(OPTION_NAMES, (cluster, weights, propensity, drop_duplicates), strict=True))


def _select_column(option: str, label: str, names: list[str], none_label: str, description: str) -> Any:
    """Return a name, False for the declaration that there is no such column, or None."""
    return st.selectbox(
        label,
        [False, *names],
        None,
        lambda value: none_label if value is False else value,
        key=build_key(option),
        help=description,
        placeholder="Choose a column",
        persist_state="session",
    )
