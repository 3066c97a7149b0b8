"""The options of a run. Unlike a cell's settings, they are not part of its key."""

from dnnate_core.settings import Setting, define_range

MAX_REPLICATIONS = 100_000
REPLICATIONS = Setting(
    "replications",
    "Replications",
    200,
    "How many samples to simulate. Each gives one estimate and one interval.",
    define_range(1, MAX_REPLICATIONS),
)
PRECISION = Setting(
    "precision",
    "Precision",
    None,
    "Runs each cell until its coverage, adjusted where that applies, has this Monte Carlo standard error.",
    define_range(0.001, 0.1),
)
POWER = Setting("power", "Power", 0.8, "The chance that the 95% interval should exclude zero.", define_range(0.5, 0.99))
WORKERS = Setting(
    "workers", "Workers", None, "Worker processes. The default is one for each core.", define_range(1, 256)
)
