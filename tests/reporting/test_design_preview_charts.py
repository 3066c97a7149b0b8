import pytest

from dnnate_core.designs.formula.spec import FormulaSpec
from dnnate_core.designs.formula.templates import TEMPLATES
from dnnate_core.reporting.charts.design_preview import plot_preview_overlap, plot_preview_sample
from dnnate_core.simulation.design_preview import build_preview


def test_preview_charts_are_valid_and_show_each_whole_arm():
    preview = build_preview(FormulaSpec.from_toml(TEMPLATES["Job training"]))
    sample, overlap = plot_preview_sample(preview, "earnings"), plot_preview_overlap(preview)
    for template in (sample, overlap):
        template.to_chart().to_dict(validate=True)
    shares = overlap.datasets["bins"].groupby("arm")["count"].sum().to_dict()
    assert shares == pytest.approx({"Treated": 1, "Control": -1})
