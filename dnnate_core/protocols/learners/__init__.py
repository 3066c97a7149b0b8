"""Regressions for cross-fitting. All but `base` and `standardisation` import scikit-learn, which takes a second."""
