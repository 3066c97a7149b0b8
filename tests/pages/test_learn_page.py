import pytest

from dnnate_core.lessons.takeaways import Conclusion
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.results import CellResult
from dnnate_core.ui import session


@pytest.fixture
def requested_counts(monkeypatch):
    """Record the count of each request, and answer any seed with the precomputed rows of seed 0."""
    counts = []

    def read_result(_, cell, count, **__):
        return CellResult(cell, precomputed.load_rows(cell.replace(seed=0).key).head(count))

    monkeypatch.setattr(session, "submit_request", lambda _, count: counts.append(count))
    monkeypatch.setattr(CellResult, "from_store", read_result)
    return counts


def test_live_lesson_draws_more_samples_until_it_can_judge(run_page, requested_counts):
    app = run_page("learn", lesson="rivals", seed="5")
    for _ in range(2):
        assert app.subheader[0].value == Conclusion.TOO_FEW_SAMPLES.value
        app.button("draw more").click().run()
    assert requested_counts == [8, 12]
    assert app.subheader[0].value == Conclusion.BIAS_REMOVED.value


@pytest.mark.usefixtures("requested_counts")
def test_another_state_returns_to_the_stored_samples(run_page):
    app = run_page("learn", lesson="robustness", seed="5")
    assert "seed" in app.query_params
    app.pills("learn.robustness").set_value("both").run()
    assert "seed" not in app.query_params
