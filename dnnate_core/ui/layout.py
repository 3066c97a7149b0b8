"""The style rules of all pages that Streamlit's theme has no options for."""

import streamlit as st

STYLE = """<style>
@media (min-width: 768px) {
  [data-testid="stMainBlockContainer"] { padding-inline: 2.5rem; max-width: 90rem; }
}
/* A toolbar floats over the text above its element. A chart has room for it, and a touch screen does without it. */
[data-testid="stFullScreenFrame"]:has([data-testid="stVegaLiteChart"]) [data-testid="stElementToolbar"] {
  top: -0.5rem !important;
}
@media (max-width: 767px), (hover: none) {
  [data-testid="stElementToolbar"] { display: none; }
}
[data-testid="stMetric"] > div { padding-block: 0.6rem; }
h1 { padding-block: 0.5rem !important; }
/* Streamlit's own Stop interrupts only the page's script, so it would be mistaken for the one that stops a run. */
[data-testid="stStatusWidget"] button { display: none; }
/* This hint covers the text of a narrow field. */
[data-testid="InputInstructions"] { display: none; }
/* A run's name is a button, whose lines would be centred when it wraps. */
[class*="st-key-card-"] [data-testid="stBaseButton-tertiary"] p { text-align: left; }
</style>"""


def apply_page_style() -> None:
    st.html(STYLE)
