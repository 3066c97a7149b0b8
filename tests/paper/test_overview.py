import pytest

from dnnate_core.paper import overview, tables
from dnnate_core.paper.overview import CoverageSource
from dnnate_core.paper.published import load_published
from dnnate_core.simulation.results import load_precomputed_results


@pytest.fixture(scope="module")
def results():
    return load_precomputed_results(load_published())


@pytest.mark.parametrize(
    ("cell_id", "undercovering_sources"),
    [
        ("100-linear-logistic-6", {CoverageSource.PUBLISHED}),
        ("100-nonlinear-logistic-2", {CoverageSource.ADJUSTED}),
        ("100-nonlinear-constant-6", {CoverageSource.ADJUSTED, CoverageSource.PUBLISHED}),
    ],
)
def test_tile_has_the_verdict_of_its_own_source(results, cell_id, undercovering_sources):
    selected = [result for result in results if overview.format_cell_id(result.cell) == cell_id]
    tiles = {source: overview.build_tile_frame(selected, source).iloc[0] for source in CoverageSource}
    assert {source for source, tile in tiles.items() if tile["undercovers"]} == undercovering_sources
    assert tiles[CoverageSource.PUBLISHED]["coverage"] == load_published()[selected[0].cell]["coverage"]
    assert tiles[CoverageSource.COUNTED]["coverage"] == selected[0].summary["coverage"]


def test_disagreeing_tiles_are_named(results):
    tiles = overview.build_tile_frame(results, CoverageSource.ADJUSTED)
    assert overview.name_tiles(tiles[tiles["disagrees"]]) == [
        "100 covariates, nonlinear, randomised: architectures 8 and 9",
        "100 covariates, nonlinear, observational: architecture 8",
    ]


def test_exports_hold_every_row_of_the_tables(results):
    frames, export = tables.build_all_tables(results), tables.build_export_frame(results)
    assert export["protocol"].value_counts().to_dict() == {"paper": 72, "crossfit": 8, "oracle": 8}
    assert len(export) == 2 * sum(len(frames[title]) for title in tables.TITLES.values())  # A row shows two cells.
    assert export["coverage"].notna().all()
    latex_row_count = tables.format_document(results, "latex", with_shortfalls=True).count(" \\\\\n")
    assert latex_row_count == sum(1 + len(frame) for frame in frames.values()) + 8 * (1 + 9)
