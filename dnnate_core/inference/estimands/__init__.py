"""The registry of estimands. A new estimand is a subclass of `Estimand` in its own module, and one line here."""

from dnnate_core.inference.estimands.ate import AverageEffect
from dnnate_core.inference.estimands.att import EffectOnTreated
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.estimands.overlap import OverlapEffect
from dnnate_core.registry import Registry

ESTIMANDS = Registry[Estimand](
    "estimand",
    {
        AverageEffect.name: AverageEffect(),
        EffectOnTreated.name: EffectOnTreated(),
        OverlapEffect.name: OverlapEffect(),
    },
)
