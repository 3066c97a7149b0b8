import pytest

from dnnate_core.simulation.sweep import DEFAULT_VALUES
from dnnate_core.ui import session


def test_widgets_link_and_command_agree(run_page):
    app = run_page("simulate", d="7", architecture=["2", "8,8"], dropout="0.25")
    assert app.text_input("simulate.dropout").value == "0.25"
    app.text_input("simulate.n").set_value("500")
    app.session_state["reproduction"] = True
    app.run()
    link, command, _ = (code.value for code in app.code)
    assert link.endswith("?d=7&n=500&architecture=2&architecture=8,8&dropout=0.25")
    assert "--n 500 --architecture 2 --architecture 8,8 --dropout 0.25" in command


def test_inactive_settings_are_hidden_and_restored(run_page):
    app = run_page("simulate", d="7")
    app.selectbox("simulate.design").set_value("confounded").run()
    assert "simulate.d" not in [widget.key for widget in app.text_input]
    app.selectbox("simulate.design").set_value("paper").run()
    assert app.text_input("simulate.d").value == "7"


def test_run_on_new_samples_changes_link_and_submits_new_seed(run_page, monkeypatch):
    submitted_seeds = []
    monkeypatch.setattr(session, "submit_request", lambda cells, *_, **__: submitted_seeds.append(cells[0].seed))
    app = run_page("simulate").button("run").click().run()
    assert submitted_seeds == [app.session_state["simulate values"]["seed"]] != [0]
    assert "seed" in app.query_params


@pytest.mark.parametrize("name", DEFAULT_VALUES)
def test_sweep_accepts_every_setting(run_page, name):
    app = run_page("sensitivity", vary=name, by="nothing", model="nonlinear")
    assert f"--{name.replace('_', '-')} {DEFAULT_VALUES[name][-1]}" in app.code[1].value


def test_precision_is_passed_to_the_command(run_page):
    assert "--precision 0.01" in run_page("sensitivity", ask="precision", precision="0.01").code[1].value


@pytest.mark.parametrize(
    ("link", "label", "name", "expected"),
    [
        ({"design": "clustered"}, "Use cross-fitted networks", "protocol", ["crossfit"]),
        ({"seed": "5"}, "Show the results that come with dnnate", "seed", 0),
    ],
)
def test_page_without_results_offers_a_remedy(run_page, link, label, name, expected):
    app = run_page("simulate", **link)
    next(button for button in app.button if button.label == label).click().run()
    assert app.session_state["simulate values"][name] == expected
    assert not app.exception and not app.error
