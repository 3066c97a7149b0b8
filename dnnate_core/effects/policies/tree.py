"""A shallow decision tree that imitates the most profitable assignment.

It is fitted to predicted profits, which have far less noise than the scores. The search is exhaustive to depth 2. A
deeper tree chooses each question by the best subtree of depth 2 below it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dnnate_core.array_types import BoolArray, FloatArray
from dnnate_core.effects.policies.budget import allocate_budget
from dnnate_core.effects.policies.conditions import Condition, generate_conditions

MAX_SEARCH_ROWS = 20_000
# A question must gain this share of the total absolute reward.
MIN_RELATIVE_GAIN = 0.01
# With a budget, a tree is grown for each of these shares of it, and the best one that fits is kept.
BUDGET_SHARES = (1.0, 0.9, 0.75, 0.5, 0.25)


@dataclass(frozen=True)
class Leaf:
    is_treated: bool


@dataclass(frozen=True)
class Split:
    condition: Condition
    if_true: PolicyTree
    if_false: PolicyTree


type PolicyTree = Leaf | Split


def apply_tree(tree: PolicyTree, frame: pd.DataFrame) -> BoolArray:
    """Return whether the tree treats each row of parsed covariates."""
    if isinstance(tree, Leaf):
        return np.full(len(frame), tree.is_treated)
    return np.where(tree.condition.evaluate(frame), apply_tree(tree.if_true, frame), apply_tree(tree.if_false, frame))


def walk_tree(
    tree: PolicyTree, frame: pd.DataFrame, rows: BoolArray, depth: int = 0, label: str = "All rows"
) -> Iterator[tuple[int, str, bool | None, BoolArray]]:
    """Yield each node's depth, its label, its decision if it is a leaf, and its rows, parents first."""
    yield depth, label, tree.is_treated if isinstance(tree, Leaf) else None, rows
    if isinstance(tree, Split):
        holds = tree.condition.evaluate(frame)
        yield from walk_tree(tree.if_true, frame, rows & holds, depth + 1, tree.condition.describe(True))
        yield from walk_tree(tree.if_false, frame, rows & ~holds, depth + 1, tree.condition.describe(False))


def fit_tree(
    frame: pd.DataFrame, profits: FloatArray, weights: FloatArray, depth: int, budget: float | None
) -> PolicyTree:
    """Return the tree on the columns of `frame` with the highest total of `profits`, within the share `budget`."""
    rows = np.linspace(0, len(frame) - 1, min(len(frame), MAX_SEARCH_ROWS)).astype(int)
    sample = frame.iloc[rows]
    conditions = [condition for name in sample for condition in generate_conditions(sample[name], profits[rows])]
    answers = np.array([condition.evaluate(sample) for condition in conditions], float).reshape(-1, len(rows))

    def grow_tree(shadow_price: float) -> PolicyTree:
        rewards = weights[rows] * (profits[rows] - shadow_price)
        return _grow_subtree(conditions, answers, rewards, depth, MIN_RELATIVE_GAIN * np.abs(rewards).sum())

    def compute_share(tree: PolicyTree) -> float:
        return float(np.average(apply_tree(tree, frame), weights=weights))

    tree = grow_tree(0.0)
    if budget is None or compute_share(tree) <= budget:
        return tree
    prices = {profits[allocate_budget(profits, weights, share * budget) < 1].max(initial=0) for share in BUDGET_SHARES}
    masses = weights[rows] / weights[rows].sum()
    single_group = _find_best_group(conditions, answers, masses * profits[rows], masses, depth, budget)
    trees = (Leaf(False), single_group, *(grow_tree(float(price)) for price in sorted(prices)))
    feasible = [tree for tree in trees if compute_share(tree) <= budget]
    return max(feasible, key=lambda tree: float((weights * profits) @ apply_tree(tree, frame)))


def _find_best_group(
    conditions: Sequence[Condition],
    answers: FloatArray,
    rewards: FloatArray,
    masses: FloatArray,
    depth: int,
    budget: float,
) -> PolicyTree:
    """Return the tree that treats the best group within `budget` that one or two answers define.

    No shadow price can find a part of a group whose rows are all equally profitable.
    """
    sides = np.vstack([answers, 1 - answers])
    totals = np.where((sides * masses) @ sides.T <= budget, (sides * rewards) @ sides.T, 0)
    if depth == 1:
        totals = np.diag(totals.diagonal())
    # Of equally good groups, prefer one that needs a single answer.
    best = np.unravel_index((totals * (1 + 1e-9 * np.eye(len(totals)))).argmax(), totals.shape) if totals.size else ()
    if not best or totals[best] <= 0:
        return Leaf(False)
    tree: PolicyTree = Leaf(True)
    for side in dict.fromkeys(map(int, reversed(best))):
        branches = (tree, Leaf(False)) if side < len(conditions) else (Leaf(False), tree)
        tree = Split(conditions[side % len(conditions)], *branches)
    return tree


def _grow_subtree(
    conditions: Sequence[Condition], answers: FloatArray, rewards: FloatArray, depth: int, penalty: float
) -> PolicyTree:
    """`answers` is conditions x rows. `rewards` is zero outside the subtree's rows."""
    total = rewards.sum()
    if not depth or not conditions:
        return Leaf(bool(total > 0))
    true_totals = answers @ rewards
    branch_totals = np.array([true_totals, total - true_totals])
    branch_values = branch_totals.clip(0)
    if depth > 1:
        joint_totals = (answers * rewards) @ answers.T
        # Branches x first conditions x second conditions: the reward where the second holds, and where it does not.
        second_true = np.array([joint_totals, true_totals - joint_totals])
        split_values = second_true.clip(0) + (branch_totals[:, :, None] - second_true).clip(0)
        branch_values = np.maximum(branch_values, split_values.max(axis=2) - penalty)
    best = int(branch_values.sum(axis=0).argmax())
    if branch_values[:, best].sum() - penalty <= max(total, 0):
        return Leaf(bool(total > 0))
    branches = (rewards * answers[best], rewards * (1 - answers[best]))
    if_true, if_false = (_grow_subtree(conditions, answers, each, depth - 1, penalty) for each in branches)
    return Split(conditions[best], if_true, if_false)
