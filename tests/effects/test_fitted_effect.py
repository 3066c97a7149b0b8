from dataclasses import replace

import numpy as np
import pytest

from dnnate_core.inference.scores import NuisancePredictions
from tests.synthetic_tables import analyse_frame, generate_table, prepare_frame


@pytest.mark.parametrize("estimand", ["ate", "att", "overlap"])
def test_scores_average_to_the_estimate_and_tell_each_rows_influence(estimand):
    frame, truth = generate_table(selection=0.5)
    frame.loc[41, "y"] += 30
    analysis = analyse_frame(
        frame, *(replace(truth, propensity=truth.propensity**power) for power in (0.9, 1.1, 1)), estimand=estimand
    )
    assert analysis.scores["score"].mean() == pytest.approx(analysis.estimate)
    top, remaining, median = analysis.influential().iloc[0], frame.drop(41), analysis.predictions
    without = NuisancePredictions(*(np.delete(values, 41) for values in (median.mu0, median.tau, median.propensity)))
    assert top["row"] == 42
    assert analysis.estimate + top["shift"] == pytest.approx(
        analysis.target.compute_score(prepare_frame(remaining).data, without).value
    )


def test_true_weights_balance_a_confounder_and_true_means_explain_their_share():
    analysis = analyse_frame(*generate_table(20_000))
    worst = analysis.balance.iloc[0]
    assert (worst.feature, worst.before > 0.8, abs(worst.after) < 0.05) == ("a", True, True)
    assert analysis.held_out_fit["outcome"] == pytest.approx(1 - 1 / analysis.table.data.outcome.var(), abs=0.01)
