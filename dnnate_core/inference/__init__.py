"""Estimands, scores, variances and confounding bounds, in pure NumPy."""
