"""The editor's preview of a valid design."""

import pandas as pd
import streamlit as st

from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.reporting.charts.design_preview import plot_preview_overlap, plot_preview_sample
from dnnate_core.simulation.design_preview import OVERLAP_BOUND, DesignPreview
from dnnate_core.ui.chart import render_chart_row

# Above this share of extreme propensities, a design has poorer overlap than every built-in one.
MAX_EXTREME_SHARE = 0.01


def render_preview(preview: DesignPreview) -> None:
    # Rounding relative to the outcome's scale hides the error of the integration.
    decimals = max(0, 3 - int(f"{preview.outcome.std():e}".partition("e")[2]))
    effects = {ESTIMANDS[name].label: value for name, value in preview.true_effects.items()}
    with st.container(horizontal=True, gap="medium"):
        for label, value in (effects | {"Bias of the raw difference": preview.raw_difference_bias}).items():
            st.metric(label, f"{value:z,.{min(decimals, 8)}f}", width="content")
    st.caption(
        f"The first three are true effects. The raw difference in means is "
        f"{preview.raw_difference:z,.{min(decimals, 8)}f}, and {preview.population.propensity.mean():.0%} are treated."
    )
    if preview.extreme_propensity_share > MAX_EXTREME_SHARE:
        st.warning(
            f"Overlap is poor: {preview.extreme_propensity_share:.0%} of the propensities are below {OVERLAP_BOUND} "
            f"or above {1 - OVERLAP_BOUND}."
        )
    chart_container = st.container()
    covariate_name = st.selectbox("Plot the outcome against", list(preview.covariates), width=250)
    with chart_container:
        render_chart_row([plot_preview_sample(preview, covariate_name), plot_preview_overlap(preview)], 2)
    # The spaces keep these names distinct from every covariate's.
    rows = pd.DataFrame(preview.covariates | {"T (treatment)": preview.treatment, "Y (outcome)": preview.outcome})
    st.dataframe(rows.head(4), hide_index=True, height="content", alt="The first rows of the sample")
