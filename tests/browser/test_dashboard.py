import re

import pytest
from playwright.sync_api import expect

FAST_QUERY = "d=3&n=300&architecture=8,8&patience=3"


def expect_charts(page, count):
    """A chart with a wrong field name draws its axes and nothing else, so look for marks with a shape."""
    charts = page.get_by_test_id("stVegaLiteChart")
    expect(charts).to_have_count(count)
    for chart in charts.all():
        expect(chart.locator(".role-mark > :is(path, line)").nth(1)).to_be_attached()


def get_button(page, name):
    return page.get_by_role("button", name=re.compile(rf"\b{name}$"))


def click_missed_interval(page, chart_index):
    chart = page.get_by_test_id("stVegaLiteChart").nth(chart_index)
    interval = chart.locator('.role-mark line[stroke="#E0660F"]').last
    chart.evaluate("element => element.scrollIntoView({block: 'center'})")  # Clear of the fixed header.
    box = interval.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_run_fills_charts_and_missed_interval_replays(server_url, open_page):
    page = open_page(f"{server_url}/?{FAST_QUERY}&replications=120")
    expect(page.get_by_text("120 to compute, in about")).to_be_visible()
    get_button(page, "Run").click()
    expect(get_button(page, "Run on new samples")).to_be_visible()
    expect(page.get_by_text(re.compile(r"\d+ of 120 intervals"))).to_be_visible()
    expect_charts(page, 4)
    with page.expect_download() as download:
        get_button(page, "Replications CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 121

    expect(page.get_by_role("textbox", name="Replication number")).to_be_visible()
    click_missed_interval(page, 2)
    expect(page.get_by_text(re.compile(r"stored estimate is (\S+) and the recomputed one is \1\."))).to_be_visible()
    expect_charts(page, 5)
    expect(page).to_have_url(re.compile(r"replay=\d+"))
    expect(page.locator('.role-mark line[stroke="#E0660F"][opacity="1"]')).to_have_count(1)

    page.get_by_role("textbox", name="Replication number").fill("7")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"replay=7$"))
    page.reload()
    expect(page.get_by_text("Replication 7 gives")).to_be_visible()


def test_run_survives_reload_and_stops_from_runs_page(server_url, open_page):
    page = open_page(f"{server_url}/?{FAST_QUERY}&seed=1&replications=100000")
    get_button(page, "Run").click()
    expect_charts(page, 4)
    page.reload()
    expect(page.get_by_text(re.compile("of 100,000 replications, about .* left"))).to_be_visible()
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("progressbar")).to_have_count(1)
    get_button(page, "Stop").first.click()
    expect(page.get_by_role("progressbar")).to_have_count(0)
    page.get_by_role("button", name="network ·").first.click()
    get_button(page, "Open").click()
    expect(page.get_by_text("to compute, in about")).to_be_visible()
    expect(page).to_have_url(re.compile("architecture=8%2C8.*seed=1"))
    expect_charts(page, 4)


def test_shared_server_isolates_runs_of_visitors(shared_server_url, open_page):
    link = f"{shared_server_url}/?{FAST_QUERY}&replications=20000"
    first_visitor = open_page(link)
    get_button(first_visitor, "Run").click()
    expect(get_button(first_visitor, "Stop")).to_be_visible()

    second_visitor = open_page(link)
    expect(get_button(second_visitor, "Run")).to_be_visible()
    expect(get_button(second_visitor, "Stop")).to_have_count(0)
    second_visitor.goto(f"{shared_server_url}/runs")
    expect(second_visitor.get_by_text("Runs that you start are listed here")).to_be_visible()
    second_visitor.goto(f"{shared_server_url}/?seed=1&replications=100000")
    get_button(second_visitor, "Run").click()
    expect(second_visitor.get_by_text("each visitor can queue up to")).to_be_visible()

    first_visitor.reload()
    get_button(first_visitor, "Stop").click()
    expect(first_visitor.get_by_text("to compute, in about")).to_be_visible()


@pytest.mark.parametrize(
    ("link", "charts"), [("sensitivity?vary=l1", 3), ("learn?lesson=robustness", 1), ("learn?lesson=overfitting", 2)]
)
def test_link_opens_precomputed_results(server_url, open_page, link, charts):
    expect_charts(open_page(f"{server_url}/{link}"), charts)


def test_invalid_link_gives_one_escaped_message(server_url, open_page):
    page = open_page(f"{server_url}/?model=![x](y.png) **b** :red[c] www.example.com")
    alert = page.get_by_test_id("stAlert")
    expect(alert).to_contain_text("model must be one of linear, nonlinear, not '![x](y.png) **b**")
    expect(alert.locator("img, strong, a")).to_have_count(0)
    get_button(page, "Continue without it").click()
    expect_charts(page, 4)
