"""The Sensitivity, Learn and Paper tables pages, on a screen of 1280 x 800."""

import re

import pytest
from playwright.sync_api import expect

from dnnate_core.lessons.takeaways import Conclusion
from tests.browser.test_dashboard import click_missed_interval, expect_charts, get_button

COVERING_INTERVALS = '.role-mark line[stroke="#2A85C4"]'


@pytest.fixture
def open_view(server_url, open_page):
    def open_link(link):
        page = open_page(f"{server_url}/{link}")
        page.set_viewport_size({"width": 1280, "height": 800})
        return page

    return open_link


def get_chart(page):
    return page.get_by_test_id("stVegaLiteChart").first


def expect_in_view(*locators):
    for locator in locators:
        expect(locator).to_be_in_viewport(ratio=0.99)


def expect_conclusion(page, conclusion):
    expect_in_view(page.get_by_text(conclusion.value), get_chart(page))


def select_option(page, name):
    page.get_by_role("radio", name=name, exact=True).click()


def measure_boxes(locator):
    return locator.evaluate_all("marks => marks.map(mark => mark.getBoundingClientRect().toJSON())")


def test_sweep_has_a_numeric_axis_with_gaps_and_keeps_its_reference(open_view):
    page = open_view("sensitivity?by=nothing")
    chart = get_chart(page)
    expect_in_view(page.get_by_text("As dropout goes from 0 to 0.5"), chart)
    page.get_by_role("combobox", name="Dropout: values").fill("0.2")
    page.keyboard.press("Enter")
    expect(chart.get_by_text("no result yet")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_text("As dropout goes from 0 to 0.5")).to_be_visible()
    positions = [box["x"] for box in measure_boxes(chart.locator(".mark-symbol.role-mark path"))]
    relative_positions = [(x - positions[0]) / (positions[-1] - positions[0]) for x in positions]
    assert relative_positions == pytest.approx([0, 0.2, 0.5, 1], abs=0.01)
    gap = positions[0] + 0.4 * (positions[-1] - positions[0])
    paths = measure_boxes(chart.locator(":is(.mark-line, .mark-area).role-mark path"))
    assert len(paths) >= 4 and not [box for box in paths if box["left"] < gap < box["right"]]

    reference = page.get_by_role("combobox", name="Measure changes from")
    # A dropdown closes on a scroll event, which arrives a frame after the scrolling.
    expect(page.get_by_role("listbox")).to_have_count(0)
    reference.scroll_into_view_if_needed()
    page.evaluate("new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    reference.click()
    page.get_by_role("option", name="0.25").click()
    expect(page).to_have_url(re.compile("dropout_reference=0.25"))
    page.reload()
    expect(reference).to_have_value("0.25")


def test_power_search_gives_the_size_that_theory_predicts(open_view):
    page = open_view("sensitivity?question=power&protocol=ols&d=3&propensity=constant")
    expect_in_view(page.get_by_text("The best guess so far"), get_chart(page))
    get_button(page, "Find the sample size").click()
    answer = page.get_by_text(re.compile(r"You need about [\d,]+ rows"))
    expect_in_view(answer, get_chart(page))
    # With unit noise and equal arms, the variance of the estimate is 4 / n.
    row_count = int(re.search(r"[\d,]+", answer.inner_text())[0].replace(",", ""))
    assert row_count == pytest.approx(4 * (2.8 / 0.2) ** 2, rel=0.1)


def test_lessons_keep_their_axis_their_replay_and_their_stored_pictures(open_view):
    page = open_view("learn")
    expect_conclusion(page, Conclusion.NOMINAL_COUNT)
    intervals = get_chart(page).locator(COVERING_INTERVALS)
    expect(intervals.first).to_be_attached()
    height = measure_boxes(intervals)[0]["height"]
    select_option(page, "4,000")
    expect(page.get_by_text("With 4,000 rows")).to_be_visible()
    page.wait_for_function(
        "([selector, limit]) => document.querySelector(selector)?.getBoundingClientRect().height < limit",
        arg=[COVERING_INTERVALS, 0.6 * height],
    )
    select_option(page, "1,000")
    expect(page.get_by_text("With 1,000 rows")).to_be_visible()

    click_missed_interval(page, 0)
    expect(page).to_have_url(re.compile(r"replay=\d+"))
    page.reload()
    expect_in_view(page.get_by_text(re.compile(r"Replication \d+ gives .* misses the true effect")))
    expect(page.locator('.role-mark line[stroke="#E0660F"][opacity="1"]')).to_have_count(1)

    get_button(page, "Run live on new samples").click()
    expect(page).to_have_url(re.compile(r"learn\?seed=\d+$"))
    expect(page.get_by_text(re.compile(r"\d+ of \d+ intervals? covers? the true effect"))).to_be_visible()
    select_option(page, "3. Double robustness")
    expect(page).to_have_url(re.compile(r"learn\?lesson=robustness$"))
    expect(page.get_by_text(Conclusion.OUTCOME_MODEL_SPOILED.value)).to_be_visible()
    expect_charts(page, 1)
    select_option(page, "Both")
    expect(page.get_by_text(Conclusion.BOTH_MODELS_SPOILED.value)).to_be_visible()
    select_option(page, "5. What no method mends")
    expect(page.get_by_text(Conclusion.HIDDEN_CONFOUNDER.value)).to_be_visible()
    select_option(page, "None")
    expect(page.get_by_text(Conclusion.NO_PROBLEM.value)).to_be_visible()
    select_option(page, "Almost no overlap")
    expect(get_chart(page).get_by_text(re.compile("beyond the axis"))).to_be_visible()


def test_heat_map_shows_the_published_verdict_and_keeps_the_clicked_cell(open_view):
    page = open_view("paper_tables?coverage=published")
    expect_in_view(page.get_by_text("69 of the paper's 72 results reproduce"), get_chart(page))
    # Our adjusted coverage of this cell is within a point of 95%.
    tile = get_chart(page).get_by_text("92.4", exact=True)
    tile.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("short by over a point")
    tile.click()
    expect(page).to_have_url(re.compile("cell=100-linear-logistic-6"))
    page.reload()
    expect_in_view(page.get_by_role("cell", name="92.4%"))
    outline = get_chart(page).locator('.role-mark path[stroke-width="4"]')
    expect(outline).to_have_count(1)
    (outer,), (inner,) = measure_boxes(outline), measure_boxes(tile)
    assert outer["left"] < inner["x"] < outer["right"] and outer["top"] < inner["y"] < outer["bottom"]
    page.get_by_role("combobox", name="Selected result").focus()
    page.keyboard.press("Control+A")
    page.keyboard.type("3 · 20 covariates, linear, obs")
    expect(page.get_by_role("option").first).to_contain_text("Architecture 3")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("cell=20-linear-logistic-3"))
    with page.expect_download() as download:
        get_button(page, "CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + 72 + 8 + 8
