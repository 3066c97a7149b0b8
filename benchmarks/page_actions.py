"""What a visitor does on a page, until its result is visible. Each function takes the size of the feature's input."""

from playwright.sync_api import Page

CHECK_REPLICATIONS = 8


def wait_for_chart(page: Page, _size: float) -> None:
    page.locator(".role-mark > *").first.wait_for(state="attached")


def run_until_complete(page: Page, size: float) -> None:
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_text("All computed already").wait_for()
    wait_for_chart(page, size)


def find_sample_size(page: Page, _size: float) -> None:
    page.get_by_role("button", name="Find the sample size").click()
    page.get_by_text("You need about").wait_for()


def run_lesson(page: Page, _size: float) -> None:
    page.get_by_role("button", name="Run live on new samples").click()
    page.get_by_role("button", name="Stop").wait_for()
    page.get_by_role("button", name="Stop").wait_for(state="hidden")


def estimate_effect(page: Page, size: float) -> None:
    page.locator("input[type=file]").set_input_files(f"{size}.csv")
    page.get_by_text(f"{size}.csv · {size:,} rows").wait_for()
    for label, column in (("Treatment", "contact"), ("Outcome", "spend")):
        page.get_by_role("combobox", name=label).first.click()
        page.get_by_role("option", name=column, exact=True).click()
        page.get_by_text("Treated level").wait_for()
    page.get_by_role("button", name="Select all").click()
    page.get_by_text("5 of 5 chosen").wait_for()
    page.get_by_role("button", name="Estimate").click()
    page.get_by_role("heading", name="95% interval").wait_for()


def learn_policy(page: Page, size: float) -> None:
    estimate_effect(page, size)
    page.get_by_role("tab", name="Whom to treat").click()
    page.get_by_role("tabpanel", name="Whom to treat").locator(".role-mark > *").first.wait_for(state="attached")


def add_cross_checks(page: Page, size: float) -> None:
    estimate_effect(page, size)
    page.get_by_role("tab", name="Other methods").click()
    page.get_by_role("button", name="Add lasso and boosting").click()
    page.get_by_text("Boosting gives").wait_for()


def check_coverage(page: Page, size: float) -> None:
    estimate_effect(page, size)
    page.get_by_role("tab", name="Coverage check").click()
    page.get_by_role("textbox", name="Replications").fill(str(CHECK_REPLICATIONS))
    page.get_by_role("button", name="Check coverage").click()
    page.get_by_role("button", name="Stop the check").wait_for()
    page.get_by_role("button", name="Check coverage").wait_for()
