"""Checks of whether a sample supports an estimate. Each check returns `Finding` objects."""
