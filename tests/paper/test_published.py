import hashlib
from dataclasses import replace

import pytest

from dnnate_core.paper import tables
from dnnate_core.paper.published import compare_with_published, find_disagreements, list_crossfit_cells, load_published
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.metrics import summarise_rows
from dnnate_core.simulation.results import load_precomputed_results


def test_keys_of_the_published_cells_do_not_change():
    keys = "".join(cell.key for cell in load_published())
    assert hashlib.sha256(keys.encode()).hexdigest()[:16] == "face25f87d2c0680"


def test_agreement_allows_for_the_error_of_both_studies():
    published = {"bias": 0.0, "interval_length": 0.1, "coverage": 0.95}
    summary = {"replications": 1000, "failed": 0, "empirical_se": 0.02}
    inside = summary | {"bias": 0.0026, "interval_length": 0.1029, "coverage": 0.92}
    outside = summary | {"bias": 0.0028, "interval_length": 0.1031, "coverage": 0.91}
    assert (find_disagreements(inside, published), find_disagreements(outside, published)) == ([], list(published))


def test_disagreeing_cells_are_those_that_the_docs_explain():
    results, hardest = load_precomputed_results(load_published()), build_cell(d=100, model="nonlinear")
    assert {result.cell: names for result in results if (names := compare_with_published(result)) != []} == {
        hardest.replace(architecture=8): ["bias"],
        hardest.replace(architecture=8, propensity="logistic"): ["bias"],
        hardest.replace(architecture=9): ["interval_length"],
    }


@pytest.mark.parametrize("cell", list_crossfit_cells(), ids=tables.format_design_name)
def test_crossfit_covers_with_short_intervals(cell):
    (result,) = load_precomputed_results([cell])
    summary, oracle = result.summary, summarise_rows(result.rows, cell.truth, "oracle")
    assert summary["failed"] == 0
    assert 0.935 <= summary["coverage"] <= 0.965 or abs(summary["coverage"] - oracle["coverage"]) <= 0.01
    is_hardest = (cell.design.d, cell.design.model) == (100, "nonlinear")
    assert summary["interval_length"] <= (0.135 if is_hardest else 1.03 * oracle["interval_length"])


def test_shortfall_is_attributed_to_its_cause():
    (result,) = load_precomputed_results([build_cell()])
    rows = result.rows
    biased = tables.decompose_shortfall(replace(result, rows=rows.assign(estimate=rows["estimate"] + 0.02)))
    narrow = tables.decompose_shortfall(replace(result, rows=rows.assign(se=rows["se"] * 0.7)))
    assert biased["shortfall_bias"] > 0.1 > 0.03 > abs(biased["shortfall_se"])
    assert narrow["shortfall_se"] > 0.1 > 0.01 > abs(narrow["shortfall_bias"])
