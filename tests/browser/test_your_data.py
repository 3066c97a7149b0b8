import time

import pandas as pd
import psutil
from playwright.sync_api import expect

from dnnate_core.analysis.example import generate_example_table
from dnnate_core.ui.disconnection import DISCONNECT_TIMEOUT_SECONDS

MARKDOWN_NAME = "![x](y.png) **copy**"
RECORD_WEBSOCKETS = """
window.sockets = [];
window.WebSocket = class extends WebSocket { constructor(...a) { super(...a); window.sockets.push(this); } };
"""


def select_option(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def click_button(page, name):
    page.get_by_role("button", name=name).first.click()


def upload_file(page, name, text):
    page.locator("input[type=file]").last.set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    )


def test_example_gives_estimate_checks_and_report(server_url, open_page):
    page = open_page(f"{server_url}/your_data")
    click_button(page, "Estimate")
    expect(page.get_by_role("heading", name="Mailer against No mailer raises spend by")).to_be_visible()
    expect(page.get_by_text("Share of the arm")).to_be_visible()

    page.get_by_role("tab", name="Groups").click()
    select_option(page, "Group by", "member")
    expect(page.get_by_text("The effect differs by member")).to_be_visible()
    for name in ("region", "age"):
        page.get_by_role("combobox", name="Group by").fill(name)
        page.get_by_role("option", name=name, exact=True).click()
        expect(page.get_by_text(f"differs by {name}")).to_be_visible()
    page.keyboard.press("Backspace")  # Removes the last choice.
    expect(page.get_by_text("differs by age")).to_be_hidden()
    page.keyboard.press("Escape")

    page.get_by_role("tab", name="Whom to treat").click()
    page.get_by_role("textbox", name="Cost").fill("12")
    page.get_by_role("textbox", name="Your own rule").fill("age > 50")
    page.keyboard.press("Enter")
    expect(page.get_by_text("a treatment costs 12. Your rule is: age")).to_be_visible()
    expect(page.get_by_text("member is yes", exact=True)).to_be_visible()
    new_rows = generate_example_table(20, seed=1).drop(columns=["contact", "spend"])
    upload_file(page, "new.csv", new_rows.drop(columns="region").to_csv(index=False))
    expect(page.get_by_text('lack these covariates of the fit: "region"')).to_be_visible()
    upload_file(page, "new.csv", new_rows.to_csv(index=False))
    with page.expect_download() as download:
        click_button(page, "Scored rows CSV")
    assert list(pd.read_csv(download.value.path())["treat"]) == list(new_rows["member"] == "yes")

    page.get_by_role("tab", name="Coverage check").click()
    page.get_by_role("textbox", name="Replications").fill("501")
    click_button(page, "Check coverage")
    expect(page.get_by_text("must be a whole number from 2 to 500")).to_be_visible()
    expect(page.get_by_role("button", name="Stop the check")).to_be_hidden()
    page.get_by_role("textbox", name="Replications").fill("50")
    click_button(page, "Check coverage")
    expect(page.get_by_text("The estimates, one from each sample")).to_be_visible()
    click_button(page, "Stop the check")
    expect(page.get_by_role("button", name="Check coverage")).to_be_visible()
    page.get_by_text("Treated rows", exact=True).click()
    expect(page.get_by_text("The estimates, one from each sample")).to_be_hidden()
    page.get_by_text("All rows", exact=True).click()
    expect(page.get_by_text("The estimates, one from each sample")).to_be_visible()

    with page.expect_download() as download:
        click_button(page, "Report")
    report = download.value.path().read_text(encoding="utf-8")
    for title in ("Effect by member", "Effect by region", "Coverage check", "What is a rule worth?"):
        assert f"<h2>{title}" in report
    assert "Effect by age" not in report


def test_download_works_while_another_session_reruns(server_url, open_page):
    page, other = (open_page(f"{server_url}/?seed=987") for _ in range(2))  # No charts, so reruns are quick.
    expect(other.get_by_role("button", name="Summary CSV")).to_be_visible()
    with page.expect_download() as download:
        click_button(page, "Summary CSV")
    for count in (31, 32, 33):
        previous_url = other.url
        other.get_by_role("textbox", name="Replications").fill(str(count))
        other.keyboard.press("Enter")
        expect(other).not_to_have_url(previous_url)
    # A slow browser would fetch the file only now.
    assert "coverage" in page.request.get(download.value.url).text()


def test_coverage_check_survives_a_reconnection_and_ends_when_tab_closes(server_url, open_page):
    page = open_page("about:blank")
    page.add_init_script(RECORD_WEBSOCKETS)
    page.goto(f"{server_url}/your_data")
    click_button(page, "Estimate")
    page.get_by_role("tab", name="Coverage check").click()
    page.get_by_role("textbox", name="Replications").fill("500")
    page.keyboard.press("Enter")
    click_button(page, "Check coverage")
    expect(page.get_by_text("The estimates, one from each sample")).to_be_visible()
    page.evaluate("window.sockets.at(-1).close()")
    page.wait_for_function("window.sockets.length > 1 && window.sockets.at(-1).readyState === WebSocket.OPEN")
    progress = page.get_by_text("of 500 replications")
    for _ in range(2):
        expect(progress).not_to_have_text(progress.inner_text())
    expect(page.get_by_role("button", name="Stop the check")).to_be_visible()

    processes = psutil.Process().children(recursive=True)
    workers = [process for process in processes if "dnnate_core.execution.worker" in process.cmdline()]
    page.goto("about:blank")
    deadline = time.monotonic() + DISCONNECT_TIMEOUT_SECONDS + 60
    while all(worker.is_running() for worker in workers):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_upload_resolves_refusals_and_stays_private(server_url, open_page):
    frame = generate_example_table().assign(contact=lambda f: f.contact.mask(f.region == "East", "No mailer"))
    page = open_page(f"{server_url}/your_data")
    upload_file(page, "broken.csv", "name\nAda\n")
    expect(page.get_by_text("has only one column")).to_be_visible()
    upload_file(page, "private.csv", frame.assign(**{MARKDOWN_NAME: frame.contact}).to_csv(index=False))
    expect(page.get_by_text("2,000 rows, 8 columns")).to_be_visible()
    select_option(page, "Treatment", "contact")
    expect(page.get_by_text("Treated level")).to_be_visible()
    select_option(page, "Outcome", "spend")
    expect(page.get_by_text("1 marked")).to_be_visible()
    expect(page.get_by_role("button", name="Estimate")).to_be_disabled()
    click_button(page, "Select all")
    expect(page.get_by_text("6 of 6 chosen")).to_be_visible()
    click_button(page, "Estimate")
    expect(page.get_by_role("alert")).to_contain_text(f'"{MARKDOWN_NAME}" fixes the treatment')

    click_button(page, "Leave out")
    click_button(page, "Stop")
    click_button(page, "Estimate")
    click_button(page, "Show the effect on the treated")
    answer = page.get_by_role("heading", name="Among the treated in this table, Mailer against No mailer")
    expect(answer).to_be_visible()

    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    page.get_by_role("link", name="Your data").click()
    expect(answer).to_be_visible()

    other = open_page(f"{server_url}/your_data")
    expect(other.get_by_text("2,000 rows, 7 columns")).to_be_visible()
    assert "private" not in other.content()
