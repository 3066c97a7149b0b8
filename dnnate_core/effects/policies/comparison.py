"""The policies for one margin, cost and budget, and their values. Nothing here refits a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dnnate_core.array_types import FloatArray
from dnnate_core.effects.conditional.heterogeneity import Heterogeneity
from dnnate_core.effects.policies.budget import allocate_budget
from dnnate_core.effects.policies.options import PolicyName, PolicyOptions
from dnnate_core.effects.policies.rules import Rule, apply_rule
from dnnate_core.effects.policies.tree import PolicyTree, apply_tree, fit_tree, walk_tree
from dnnate_core.effects.policies.valuation import PolicyValue, compute_policy_value
from dnnate_core.errors import InputError

MAX_TREE_COVARIATES = 6


@dataclass(frozen=True, eq=False, repr=False)
class PolicyComparison:
    """Treating none, treating all, the learnt policy, the tree, and the user's `rule` if there is one."""

    heterogeneity: Heterogeneity
    options: PolicyOptions
    rule: Rule | None = None

    @cached_property
    def tree(self) -> PolicyTree:
        table, effects, options = self.heterogeneity.table, self.heterogeneity.effects, self.options
        frame = table.covariate_frame[list(self.heterogeneity.drivers["covariate"][:MAX_TREE_COVARIATES])]
        profits = options.compute_added_profits(effects)
        return fit_tree(frame, profits, table.data.row_weights, options.depth, options.budget)

    @cached_property
    def tree_nodes(self) -> pd.DataFrame:
        """Each node's `depth`, `label`, `share` of the rows and mean predicted `effect`, and a leaf's `is_treated`."""
        table, effects = self.heterogeneity.table, self.heterogeneity.effects
        weights = table.data.row_weights / table.data.row_weights.sum()
        nodes = walk_tree(self.tree, table.covariate_frame, np.ones(len(weights), bool))
        records = [
            (depth, label, is_treated, weights[rows].sum(), np.average(effects[rows], weights=weights[rows]))
            for depth, label, is_treated, rows in nodes
        ]
        return pd.DataFrame(records, columns=["depth", "label", "is_treated", "share", "effect"])

    @cached_property
    def values(self) -> dict[PolicyName, PolicyValue]:
        return {
            name: self.evaluate(name) for name in PolicyName if name is not PolicyName.RULE or self.rule is not None
        }

    @property
    def recommendation(self) -> PolicyName:
        """The learnt policy if the effect clearly varies, and otherwise the better of treating all and none."""
        if self.heterogeneity.is_detected:
            return PolicyName.LEARNED
        return PolicyName.ALL if self.values[PolicyName.NONE].gain < 0 else PolicyName.NONE

    def evaluate(self, name: PolicyName) -> PolicyValue:
        heterogeneity, data = self.heterogeneity, self.heterogeneity.table.data
        assignments = self.assign(name, heterogeneity.table.covariate_frame, heterogeneity.effects, data.row_weights)
        control_profits = self.options.margin * heterogeneity.control_scores
        added_profits = self.options.compute_added_profits(heterogeneity.effect_scores)
        is_held_out = heterogeneity.is_held_out if name in (PolicyName.LEARNED, PolicyName.TREE) else None
        return compute_policy_value(name.value, data, assignments, control_profits, added_profits, is_held_out)

    def assign(self, name: PolicyName, frame: pd.DataFrame, effects: FloatArray, weights: FloatArray) -> FloatArray:
        """Return the probability of treatment of each row of parsed covariates, given its predicted effect."""
        match name:
            case PolicyName.LEARNED:
                return allocate_budget(self.options.compute_added_profits(effects), weights, self.options.budget)
            case PolicyName.TREE:
                return apply_tree(self.tree, frame).astype(float)
            case PolicyName.RULE:
                if self.rule is None:
                    raise InputError("The policy 'rule' needs a rule, and none was given.")
                return apply_rule(self.rule, frame)
        return apply_rule(name is PolicyName.ALL, frame)
