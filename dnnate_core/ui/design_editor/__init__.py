"""The editor of formula designs."""
