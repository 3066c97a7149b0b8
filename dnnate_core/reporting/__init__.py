"""Text, tables and charts. Frames and records go in, and nothing here imports Streamlit."""
