"""The drawing of a cell's network."""

import streamlit as st

from dnnate_core.protocols.paper.architectures import get_widths
from dnnate_core.reporting.network_diagram import draw_network
from dnnate_core.simulation.cell import Cell


def render_network(cell: Cell) -> None:
    """Render nothing if the cell's protocol has no architecture to choose."""
    if architecture := cell.settings["architecture"]:
        covariate_count, widths = cell.design.covariate_count, get_widths(architecture)
        description = (
            f"A network with {covariate_count} inputs and hidden layers of {', '.join(map(str, widths))} units"
        )
        st.image(draw_network(covariate_count, widths), alt=description)
