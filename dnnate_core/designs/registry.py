"""The registry of designs. A new design is a function that returns a `StructuralModel`, and a line in each table here.

The function's parameters are named after the settings of `Design` that it takes.
"""

from collections.abc import Callable

from dnnate_core.designs import builtin, complex_samples, heterogeneous
from dnnate_core.designs.paper import build_paper_model
from dnnate_core.designs.structural_model import StructuralModel
from dnnate_core.registry import Registry

DESIGNS = Registry[Callable[..., StructuralModel]](
    "design",
    {
        "paper": build_paper_model,
        "confounded": builtin.build_confounded_model,
        "skewed": builtin.build_skewed_model,
        "sparse": builtin.build_sparse_model,
        "mixed": builtin.build_mixed_model,
        "strong": builtin.build_strong_model,
        "unequal": builtin.build_unequal_model,
        "binary": builtin.build_binary_model,
        "rare": builtin.build_rare_model,
        "thresholds": heterogeneous.build_thresholds_model,
        "interactions": heterogeneous.build_interactions_model,
        "homogeneous": heterogeneous.build_homogeneous_model,
        "clustered": complex_samples.build_clustered_model,
        "weighted": complex_samples.build_weighted_model,
        "dropout": complex_samples.build_dropout_model,
    },
)
# The names that pages, tables and charts display.
DESIGN_LABELS = {
    "paper": "smooth data from the paper",
    "confounded": "simple confounding",
    "skewed": "skewed covariates",
    "sparse": "few covariates matter",
    "mixed": "many covariate types",
    "strong": "strong confounding",
    "unequal": "unequal noise",
    "binary": "yes/no outcome",
    "rare": "rare treatment",
    "thresholds": "effect with thresholds",
    "interactions": "effect with interactions",
    "homogeneous": "same effect for all",
    "clustered": "clustered rows",
    "weighted": "weighted survey",
    "dropout": "missing outcomes",
}
COMPLEX_SAMPLE_DESIGNS = ("clustered", "weighted", "dropout")
BUILTIN_DESIGNS = tuple(name for name in DESIGNS if name not in ("paper", *COMPLEX_SAMPLE_DESIGNS))
