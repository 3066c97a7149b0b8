"""One HTML page that holds a whole analysis. It has no scripts and loads no resources."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader

from dnnate_core.effects.fitted_effect import FittedEffect
from dnnate_core.reporting.analysis_sections import Section
from dnnate_core.reporting.analysis_text import describe_result, format_key_figures
from dnnate_core.reporting.assumptions import list_assumptions
from dnnate_core.reporting.charts.export import render_svg
from dnnate_core.version import __version__


def render_report(
    effect: FittedEffect, sections: Sequence[Section], warnings: Sequence[str], file: str, command: str
) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    return environment.get_template("analysis_report.html").render(
        table=effect.table,
        sentence=describe_result(effect),
        key_figures=format_key_figures(effect),
        assumptions=list_assumptions(effect).values(),
        warnings=warnings,
        sections=sections,
        file=file,
        command=command,
        version=__version__,
        encode_chart=_encode_chart,
    )


def _encode_chart(chart: Any) -> str:
    """Return a data URL. As the source of an image, an SVG cannot run scripts."""
    return f"data:image/svg+xml;base64,{b64encode(render_svg(chart).encode()).decode()}"
