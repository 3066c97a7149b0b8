import altair as alt

from dnnate_core.ui.chart import disable_schema_validation


def test_disable_schema_validation_defers_errors_to_serialisation():
    disable_schema_validation()
    assert alt.Scale(zero="not a boolean").to_dict(validate=False) == {"zero": "not a boolean"}
