"""The settings of an analysis, apart from the choice of columns."""

from dataclasses import replace

from dnnate_core.settings import Setting, define_range
from dnnate_core.simulation.cell import SEED as CELL_SEED

SEED = replace(CELL_SEED, description="Determines the folds and the networks' initial weights.")
QUANTILES = Setting("quantiles", "Quantiles", 4, "Groups into which a numeric covariate is cut.", define_range(2, 10))
CHECK_COVERAGE = Setting(
    "check_coverage",
    "Replications",
    None,
    "Repeat the analysis on this many simulated tables.",
    define_range(1, 10_000),
)
