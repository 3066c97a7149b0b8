"""The rivals on the pages."""

import pytest


def get_table(app, column):
    return next(table.value for table in app.dataframe if column in table.value)


def test_toggle_compares_the_rivals_and_updates_the_link(run_page):
    app = run_page("simulate", protocol="crossfit", propensity="logistic")
    app.toggle("compare with rivals").set_value(True).run()
    assert app.query_params["protocol"] == ["crossfit", "ols", "lasso", "boosting"]
    assert get_table(app, "Seconds")["Method"].tolist() == [
        "cross-fitted networks",
        "least squares",
        "lasso",
        "boosting",
    ]
    app.selectbox("simulate.reference").set_value(2).run()
    assert app.session_state["simulate values"]["reference"] == 2
    differences = get_table(app, "Shared samples")
    assert differences["Method"].tolist() == ["cross-fitted networks", "lasso", "boosting"]
    assert differences["RMSE"].str.contains("±").all()
    app.toggle("compare with rivals").set_value(False).run()
    assert app.multiselect("simulate.protocol").value == ["crossfit"]


@pytest.mark.parametrize("protocol", ["ols", "lasso"])
def test_details_list_only_the_estimators_that_the_protocol_has(run_page, protocol):
    app = run_page("simulate", protocol=protocol, propensity="logistic")
    app.session_state["simulate details"] = True
    assert ("Plug-in" in get_table(app.run(), "Oracle")) is (protocol == "lasso")


def test_link_cannot_load_a_protocol(run_page):
    app = run_page("simulate", protocol="math:sqrt")
    assert "protocol must be one of" in app.error[0].value


def test_lesson_shows_every_rival_without_a_run(run_page):
    table = get_table(run_page("learn", lesson="rivals"), "Seconds")
    assert table["Samples"].tolist() == ["30"] * 4
