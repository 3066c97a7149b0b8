import pytest

from dnnate_core.ui import session


def test_second_setting_without_effect_is_left_out(run_page):
    app = run_page("sensitivity", design="confounded", vary="n")
    assert not app.error
    assert "--n 500" in app.code[1].value and "--model" not in app.code[1].value


def test_first_setting_without_effect_offers_no_run(run_page):
    app = run_page("sensitivity", protocol="ols")
    assert not app.error and app.info
    assert "run" not in [button.key for button in app.button]


@pytest.mark.parametrize(("effect", "expected_size"), [("0.2", 790), ("-0.2", 790), ("5", 50)])
def test_power_search_starts_at_the_size_from_theory(run_page, monkeypatch, effect, expected_size):
    sizes = []
    monkeypatch.setattr(session, "submit_request", lambda cells, _: sizes.append(cells[0].n))
    app = run_page("sensitivity", question="power", protocol="ols", d="3", propensity="constant", detect=effect)
    assert not app.main.button[0].click().run().exception
    assert sizes == [pytest.approx(expected_size, rel=0.03)]


def test_power_search_is_not_offered_for_no_effect(run_page):
    app = run_page("sensitivity", question="power", protocol="ols", detect="0")
    assert app.info and not app.main.button
