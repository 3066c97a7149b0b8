"""The dashboard's navigation. Start it with `dnnate` or `streamlit run app.py`."""

import streamlit as st

from dnnate_core.ui import server
from dnnate_core.ui.fields import reset_number_fields
from dnnate_core.ui.layout import apply_page_style
from dnnate_core.ui.text import display_errors

# Unless it has an icon before the navigation is rendered, a tab fetches its page's icon from a font service.
ICON = "📊"
PAGES = (
    ("simulate", "Simulate", "casino", "Does this method give valid intervals on this design?"),
    ("paper_tables", "Paper tables", "table_chart", "Do the published results reproduce?"),
    ("sensitivity", "Sensitivity", "tune", "What happens as one thing changes?"),
    ("learn", "Learn", "school", "Why does it work, and when does it break?"),
    ("your_data", "Your data", "upload_file", "What is the effect in my table, and can I trust it?"),
    ("runs", "Runs", "history", "What have I computed, and what is still running?"),
)


def main() -> None:
    st.set_page_config(page_icon=ICON, layout="wide")
    apply_page_style()
    pages = [
        st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:", help=question)
        for name, title, icon, question in PAGES
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · dnnate")
    if st.session_state.get("page") != page.title:
        st.session_state.update(page=page.title, is_link_parsed=False)  # The new page's form parses its link.
    reset_number_fields()
    with display_errors():
        page.run()


app = st.App(main, lifespan=server.manage_lifespan, middleware=server.MIDDLEWARE)
