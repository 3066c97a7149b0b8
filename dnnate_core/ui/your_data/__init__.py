"""The components of the Your data page."""
