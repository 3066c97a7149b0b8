"""Policies and their values, with the true nuisance functions in place of a fit."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from dnnate_core import InputError
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.data.causal_data import CausalData
from dnnate_core.effects.policies import tree
from dnnate_core.effects.policies.budget import allocate_budget, draw_assignments
from dnnate_core.effects.policies.conditions import generate_conditions
from dnnate_core.effects.policies.options import PolicyName
from dnnate_core.effects.policies.valuation import compute_policy_value
from tests.synthetic_tables import analyse_frame, generate_table


def compute_effect(frame):
    return 0.5 + 2.0 * (frame.b > 0.3) * (frame.zone != "N")


@pytest.fixture(scope="module")
def analysis():
    return analyse_frame(*generate_table(4000, selection=0.5, effect=compute_effect))


def test_fixed_policies_have_the_values_of_the_formula(analysis):
    data, predictions = analysis.table.data, analysis.predictions
    t, y, e = data.treatment, data.outcome, predictions.propensity
    m0, m1 = predictions.mu0, predictions.mu0 + predictions.tau
    psi0, psi1 = m0 + (1 - t) * (y - m0) / (1 - e), m1 + t * (y - m1) / e
    is_selected = analysis.table.covariate_frame["b"].to_numpy() > 0
    for rule, p in [("b > 0", is_selected), (lambda frame: frame.b > 0, is_selected), (False, 0), (True, 1)]:
        terms = p * (3 * psi1 - 2) + (1 - p) * 3 * psi0
        gains, actual = terms - (3 * psi1 - 2), analysis.evaluate_policy(rule, margin=3, cost=2)
        assert actual == analysis.learn_policy(margin=3, cost=2, rule=rule).values["rule"]
        assert (actual.value, actual.se) == pytest.approx((terms.mean(), terms.std() / np.sqrt(len(t))))
        assert (actual.gain, actual.gain_se) == pytest.approx((gains.mean(), gains.std() / np.sqrt(len(t))))
    assert analysis.evaluate_policy(False).gain == pytest.approx(-analysis.estimate)


def test_policy_value_with_clusters_and_weights_equals_statsmodels():
    rng = np.random.default_rng(0)
    cluster_ids, weights, assignments = (
        rng.integers(30, size=300),
        rng.uniform(1, 5, 300),
        1.0 * (rng.random(300) < 0.4),
    )
    control, added = rng.normal(size=(2, 30))[:, cluster_ids] + rng.normal(size=(2, 300))
    data = CausalData.from_arrays(np.empty((300, 0)), assignments, control, weights=weights, cluster_ids=cluster_ids)
    actual = compute_policy_value("rule", data, assignments, control, added)
    expected = sm.WLS(control + assignments * added, np.ones(300), weights).fit(
        cov_type="cluster", cov_kwds={"groups": cluster_ids}
    )
    assert (actual.value, actual.se) == pytest.approx((expected.params[0], expected.bse[0]))


def test_learnt_policy_interval_covers_its_true_gain_and_one_from_the_training_rows_does_not():
    rng, hits = np.random.default_rng(0), []
    data, is_held_out = CausalData.from_arrays(np.empty((400, 0)), np.zeros(400), np.zeros(400)), np.arange(400) >= 300
    for _ in range(400):
        # Treatment adds nothing, so every policy has a gain of zero. This one overfits 40 groups.
        groups, added = rng.integers(40, size=400), rng.normal(size=400)
        assignments = 1.0 * (np.bincount(groups[:300], added[:300], 40) > 0)[groups]
        values = (
            compute_policy_value("learned", data, assignments, 0 * added, added, rows) for rows in (is_held_out, None)
        )
        hits.append([each.gain_low <= 0 <= each.gain_high for each in values])
    held_out_coverage, training_coverage = np.mean(hits, axis=0)
    assert held_out_coverage == pytest.approx(0.95, abs=0.025)
    assert training_coverage < 0.3


def test_learnt_policy_and_tree_find_the_profitable_rows(analysis):
    policy, new_rows = analysis.learn_policy(margin=2, cost=3), generate_table(5000, seed=1)[0]
    is_profitable = 2 * compute_effect(new_rows) > 3
    assert policy.recommendation is PolicyName.LEARNED
    assert set(policy.tree_nodes["label"].str.split().str[0]) == {"All", "b", "zone"}
    for name in (PolicyName.LEARNED, PolicyName.TREE):
        treat, value = policy.apply(new_rows, name)["treat"], policy.values[name]
        assert np.mean(treat == is_profitable) > 0.97
        assert value.gain == pytest.approx(
            np.mean((treat - 1) * (2 * compute_effect(new_rows) - 3)), abs=3 * value.gain_se
        )


def test_negative_margin_treats_the_rows_whose_outcome_falls(analysis):
    values = analysis.learn_policy(margin=-1, cost=-1.5).values
    assert values[PolicyName.LEARNED].share_treated == pytest.approx(0.745, abs=0.03)


@pytest.mark.parametrize("budget", [0, 0.1, 0.2, 1])
def test_budget_limits_the_learnt_policy_and_the_tree(analysis, budget):
    policy = analysis.learn_policy(budget=budget)
    assert policy.values[PolicyName.LEARNED].share_treated == pytest.approx(budget)
    assert budget / 2 <= policy.values[PolicyName.TREE].share_treated <= budget
    assert policy.apply(generate_table(205, seed=1)[0])["treat"].sum() == int(205 * budget)


def test_budget_is_shared_among_ties_and_never_spent_on_a_loss():
    profits = np.array([3.0, 1, 1, 1, 1, -1, 0, -2])
    probabilities = allocate_budget(profits, np.ones(8), 3 / 8)
    assert list(probabilities) == [1, 0.5, 0.5, 0.5, 0.5, 0, 0, 0]
    assert draw_assignments(probabilities, np.random.default_rng(0))[:5].sum() == 3
    assert list(allocate_budget(profits, np.ones(8), 1)) == list(profits > 0)


@pytest.mark.parametrize("seed", range(3))
def test_tree_of_depth_two_equals_a_brute_force_search(seed, monkeypatch):
    monkeypatch.setattr(tree, "MIN_RELATIVE_GAIN", 0)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.choice([1, 2, 3, np.nan], 60), "b": pd.Categorical(rng.choice(list("wxyz"), 60))})
    profits = rng.normal(size=60)
    answers = [condition.evaluate(frame) for name in frame for condition in generate_conditions(frame[name], profits)]
    expected = max(
        sum(max(0, profits[rows].sum()) for rows in (root & left, root & ~left, ~root & right, ~root & ~right))
        for root, left, right in product(answers, repeat=3)
    )
    assert profits @ tree.apply_tree(tree.fit_tree(frame, profits, np.ones(60), 2, None), frame) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("cost", "expected"), [(1, PolicyName.ALL), (3, PolicyName.NONE)])
def test_recommendation_without_variation_is_all_or_none(cost, expected):
    assert analyse_frame(*generate_table(selection=0.5)).learn_policy(cost=cost).recommendation is expected


def test_policy_is_refused_where_the_average_effect_is():
    frame, true_nuisance = generate_table(selection=0.3)
    is_withdrawn = frame.t * (frame.zone == "N")
    frame = frame.assign(t=frame.t - is_withdrawn, y=frame.y - 2 * is_withdrawn)
    analysis = analyse_frame(frame, true_nuisance, estimand="att")
    with pytest.raises(RefusalError) as refusal:
        analysis.learn_policy()
    assert [remedy.options for remedy in refusal.value.remedies] == [{"allow_extrapolation": True}]
    assert len(replace(analysis, allow_extrapolation=True).learn_policy().policies) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"margin": 0}, "margin must not be 0"),
        ({"budget": 30}, "budget must be a number from 0 to 1"),
        ({"depth": 4}, "depth must be"),
        ({"rule": "y > 0"}, "not defined"),
        ({"rule": "a + 1"}, "true or false for each row"),
        ({"rule": "__import__('os')"}, "the rule"),
    ],
)
def test_learn_policy_rejects_invalid_arguments(analysis, arguments, message):
    with pytest.raises(InputError, match=message):
        analysis.learn_policy(**arguments)


@pytest.mark.parametrize("kind", ["cluster", "weights", "propensity", "binary"])
def test_policy_finds_the_profitable_rows_in_every_kind_of_sample(kind):
    frame, truth = generate_table(4000, seed=1, selection=0.5, effect=compute_effect)
    rng, cost = np.random.default_rng(0), 1.5
    extra = {"cluster": np.arange(4000) // 10, "weights": 1 + 3.0 * (frame.b > 0), "propensity": truth.propensity}
    options = {"covariates": ["a", "b", "zone"]} | ({kind: "extra"} if kind in extra else {})
    if kind == "binary":
        truth, cost = replace(truth, mu0=np.full(4000, 0.2), tau=truth.tau / 5), cost / 5
        frame["y"] = 1 * (rng.random(4000) < truth.predict_outcome(frame.t.to_numpy()))
    policy = analyse_frame(frame.assign(extra=extra.get(kind, 0)), truth, **options).learn_policy(cost=cost)

    learned, weights = policy.values[PolicyName.LEARNED], extra["weights"] if kind == "weights" else None
    is_treated = policy.apply(frame[["a", "b", "zone"]])["treat"] == 1
    assert policy.heterogeneity.is_detected
    assert np.mean(is_treated == (truth.tau > cost)) > 0.9
    assert learned.share_treated == pytest.approx(np.average(is_treated, weights=weights))
    true_gain = np.average(~is_treated * (cost - truth.tau), weights=weights)
    assert learned.gain == pytest.approx(true_gain, abs=3 * learned.gain_se)
