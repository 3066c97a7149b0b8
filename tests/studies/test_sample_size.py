import json

import numpy as np
import pytest
from scipy.stats import norm

from dnnate_core import InputError, solve_sample_size
from dnnate_core.cli import main
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.power import search_sample_size
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.rows import build_rows_frame

CELL = build_cell(effect=0.1)


def run_search(seed, variance_ratio=1.0, has_oracle=True, target_power=0.8):
    """Search with a normal estimator whose variance is `variance_ratio` times that of an oracle with variance 4 / n."""
    rng, search, counts = np.random.default_rng(seed), search_sample_size(CELL, target_power), []
    try:
        step = next(search)
        while True:
            oracle_se, count = 2 / np.sqrt(step.cell.n), step.replication_count
            oracles, extras = 0.1 + oracle_se * rng.normal(size=count), oracle_se * rng.normal(size=count)
            records = [
                {"replication": index, "failure": None, "estimate": oracle + np.sqrt(variance_ratio - 1) * extra}
                | {"se": oracle_se * np.sqrt(variance_ratio)}
                | ({"oracle": oracle, "oracle_se": oracle_se} if has_oracle else {})
                for index, (oracle, extra) in enumerate(zip(oracles, extras, strict=True))
            ]
            counts.append(count)
            step = search.send(CellResult(step.cell, build_rows_frame(records)))
    except StopIteration as end:
        return end.value, counts


def compute_exact_size(variance_ratio, target_power=0.8):
    return 4 * variance_ratio * ((norm.ppf(0.975) + norm.ppf(target_power)) / 0.1) ** 2


@pytest.mark.parametrize("target_power", [0.5, 0.8, 0.95])
def test_sample_size_of_an_efficient_estimator_takes_forty_replications(target_power):
    solution, counts = run_search(0, 1.01, target_power=target_power)
    assert counts == [40]
    assert solution.n == pytest.approx(compute_exact_size(1.01, target_power), rel=0.04)
    assert solution.power == pytest.approx(target_power, abs=0.002)


@pytest.mark.parametrize(("variance_ratio", "has_oracle"), [(1.1, True), (3, True), (2, False)])
def test_sample_size_interval_holds_the_exact_size(variance_ratio, has_oracle):
    solutions = [run_search(seed, variance_ratio, has_oracle)[0] for seed in range(10)]
    exact = compute_exact_size(variance_ratio)
    assert sum(solution.n_low <= exact <= solution.n_high for solution in solutions) >= 8
    assert np.mean([solution.n for solution in solutions]) == pytest.approx(exact, rel=0.06)


def test_power_command_gives_the_textbook_size_for_least_squares(capsys, tmp_path):
    options = f"--effect 0.4 --d 1 --protocol ols --workers 1 --format json --chart {tmp_path / 'power.svg'}"
    assert main(["power", *options.split()]) == 0
    record = json.loads(capsys.readouterr().out)
    assert list(record) == ["n", "n_low", "n_high", "power", "power_mcse"]
    assert record["n"] == pytest.approx(compute_exact_size(1) / 16, rel=0.06)
    assert f"{record['n']} rows" in (tmp_path / "power.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"effect": 0}, "must not be 0"),
        ({"effect": 1e-4}, "n can be up to 1,000,000"),
        ({"effect": 1, "n": 100}, "cannot be given"),
        ({"effect": [1, 2]}, "one value of each"),
        ({"effect": 1, "power": 80}, "power must be"),
    ],
)
def test_solve_sample_size_rejects_invalid_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        solve_sample_size(**arguments)
