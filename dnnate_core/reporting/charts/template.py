"""Charts that are built once and then given new data. Altair takes longer to build one than a page takes to render."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, Self

import altair as alt
import pandas as pd


def create_placeholder(dataset_name: str) -> alt.Chart:
    """Return a chart of a named dataset, which `ChartTemplate.bind_data` supplies later."""
    return alt.Chart(alt.NamedData(dataset_name))


@dataclass(frozen=True)
class ChartTemplate:
    """An Altair chart, its Vega-Lite JSON, and the frames of its named datasets."""

    chart: Any
    spec_json: str
    datasets: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def from_chart(cls, chart: Any) -> Self:
        return cls(chart, json.dumps(chart.to_dict(validate=False)))

    def bind_data(self, **datasets: pd.DataFrame) -> Self:
        return replace(self, datasets=datasets)

    def to_spec(self) -> dict[str, Any]:
        """Return the Vega-Lite spec with its datasets as frames, as Streamlit accepts it."""
        spec = json.loads(self.spec_json)
        return spec | {"datasets": spec.get("datasets", {}) | self.datasets}

    def to_chart(self) -> Any:
        """Return an Altair chart that contains its data."""
        return self.chart.properties(datasets={name: frame.to_dict("records") for name, frame in self.datasets.items()})
