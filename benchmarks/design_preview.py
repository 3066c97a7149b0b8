"""Processor time of the design editor's preview, whose target is a second, and of a design's true effects.

Run it with `python -m benchmarks.design_preview`.
"""

from statistics import median
from time import process_time

from dnnate_core.designs.design import Design
from dnnate_core.designs.formula.spec import FormulaSpec
from dnnate_core.designs.formula.templates import TEMPLATES
from dnnate_core.reporting.charts.design_preview import plot_preview_overlap, plot_preview_sample
from dnnate_core.simulation.design_preview import build_preview

REPEAT_COUNT = 3


def format_large_design(distribution: str, covariate_count: int) -> str:
    covariates = "".join(f'x{index} = "{distribution}"\n' for index in range(covariate_count))
    return f'name = "Large"\n[covariates]\n{covariates}[model]\npropensity = 0.5\nbaseline = "x0"\neffect = 1'


def measure_seconds(text: str) -> tuple[float, float]:
    start = process_time()
    spec = FormulaSpec.from_toml(text)
    preview = build_preview(spec)
    plot_preview_sample(preview, next(iter(spec.covariates))).to_spec()
    plot_preview_overlap(preview).to_spec()
    middle = process_time()
    Design(text).truth()
    return middle - start, process_time() - middle


def main() -> None:
    designs = TEMPLATES | {
        "100 normal covariates": format_large_design("normal(0, 1)", 100),
        "12 beta covariates, the limit of cost": format_large_design("beta(2, 5)", 12),
    }
    for label, text in designs.items():
        # A new name makes a new design, which no cache holds.
        timings = [measure_seconds(text.replace('name = "', f'name = "{index}')) for index in range(REPEAT_COUNT)]
        preview_seconds, truth_seconds = map(median, zip(*timings, strict=True))
        print(f"{label}: preview {preview_seconds:.2f} s, true effects {truth_seconds:.2f} s")


if __name__ == "__main__":
    main()
