"""The options of the example table, in a module that `--help` can import without pandas."""

from dnnate_core.data.limits import DEFAULT_LIMIT
from dnnate_core.settings import Setting, define_range

ROWS = Setting("rows", "Rows", 2000, "The number of customers.", define_range(1, DEFAULT_LIMIT.row_count))
SEED = Setting("seed", "Seed", 0, "Another seed gives other customers.", define_range(0, 2**32 - 1))
