"""The landing page, and through it the fields and the run controls that all pages share."""

import re

from playwright.sync_api import expect

from tests.browser.test_dashboard import FAST_QUERY, get_button


def enter_text(page, label, text):
    field = page.get_by_role("textbox", name=label, exact=True)
    field.fill(text)
    field.press("Enter")


def test_first_screen_has_the_name_the_action_and_the_answer(server_url, open_page):
    page = open_page(server_url)
    page.set_viewport_size({"width": 1280, "height": 800})
    for locator in (
        page.get_by_role("heading", name="dnnate"),
        get_button(page, "Run on new samples"),
        page.get_by_alt_text("hidden layers of 20, 15, 5 units"),
        page.get_by_text("These intervals are valid"),
        page.get_by_text("Published: 94.7%"),
        page.get_by_test_id("stVegaLiteChart").first.get_by_text("Estimate", exact=True),
    ):
        expect(locator).to_be_in_viewport(ratio=1)
    expect(get_button(page, "Run on new samples")).to_be_enabled()


def test_typed_values_and_shown_cell_reach_the_link(server_url, open_page):
    page = open_page(f"{server_url}/?architecture=1&architecture=2")
    page.get_by_role("radio", name="Architecture 1").click()
    expect(page).to_have_url(re.compile("show=1"))
    page.reload()
    expect(page.get_by_alt_text("hidden layers of 20, 15, 5 units")).to_be_visible()

    architectures = page.get_by_test_id("stMultiSelect").filter(has_text="Architecture")
    for remaining_count in (1, 0):
        architectures.get_by_role("button", name="Remove").first.click()
        expect(architectures.get_by_role("button", name="Remove")).to_have_count(remaining_count)
    expect(page).not_to_have_url(re.compile("architecture"))
    architectures.get_by_role("combobox").press_sequentially("80,80")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"\?architecture=80%2C80$"))
    expect(page.get_by_alt_text("hidden layers of 80, 80 units")).to_be_visible()

    page.keyboard.press("Escape")
    enter_text(page, "Sample size", "8,000")
    expect(page).to_have_url(re.compile("n=8000&"))


def test_run_controls_follow_edited_count_and_seed(server_url, open_page):
    page = open_page(f"{server_url}/?{FAST_QUERY}&seed=21&replications=2")
    count_field = page.get_by_role("textbox", name="Replications")
    count_field.fill("200,000")
    get_button(page, "Run").click()
    expect(page.get_by_test_id("stAlert").first).to_contain_text("Replications must be a whole number from 1 to")
    expect(page.get_by_text("2 to compute")).to_be_visible()

    count_field.fill("3")
    get_button(page, "Run").click()
    expect(get_button(page, "Run on new samples")).to_be_visible()
    count_field.fill("100,000")
    get_button(page, "Run on new samples").click()
    progress = page.get_by_text(re.compile("of 100,000 replications, about .* left"))
    expect(progress).to_be_visible()
    expect(page).to_have_url(re.compile("seed=21&"))

    enter_text(page, "Replications", "2")
    expect(page.get_by_text(re.compile(r"\d of 2 intervals"))).to_be_visible()
    expect(progress).to_be_visible()
    page.get_by_text("More on the data").click()
    enter_text(page, "Seed", "22")
    expect(progress).to_contain_text("including 1 run with other settings")
    get_button(page, "Stop").click()
    expect(page.get_by_role("progressbar")).to_have_count(0)
