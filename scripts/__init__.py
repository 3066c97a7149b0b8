"""Tools for maintainers. Run one from the checkout as `python -m scripts.NAME`."""
