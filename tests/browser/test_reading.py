import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

ROWS = np.arange(120)


def create_workbook():
    outcome = np.where(ROWS < 4, -99, 20 + 2 * (ROWS % 2) + ROWS / 200)
    table = pd.DataFrame({"offer": ROWS % 2, "spend": outcome, "store": ROWS % 3})
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="openpyxl") as writer:
        table.to_excel(writer, sheet_name="Current", index=False)
        table.head(50).to_excel(writer, sheet_name="Archive", index=False)
    return {"name": "book.xlsx", "mimeType": "application/octet-stream", "buffer": buffer.getvalue()}


def select_option(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def test_reading_is_shown_corrected_and_repeated_by_the_command(server_url, open_page):
    page = open_page(f"{server_url}/your_data")
    page.locator("input[type=file]").set_input_files(create_workbook())
    page.get_by_role("button", name='Read "Current"').click()
    expect(page.get_by_text("120 rows, 3 columns")).to_be_visible()
    expect(page.get_by_text("may be a code for a missing value")).to_be_visible()
    select_option(page, "Read as categories", "store")
    page.keyboard.press("Escape")  # Closes the list of options.
    expect(page.get_by_text('3 levels: "0", "1", "2"')).to_be_attached()

    select_option(page, "Treatment", "offer")
    expect(page.get_by_text("Treated level")).to_be_visible()
    select_option(page, "Outcome", "spend")
    page.get_by_text("None", exact=True).click()
    page.get_by_role("button", name="Estimate").click()
    page.get_by_role("button", name="Read the codes as missing").click()
    page.get_by_role("tab", name="Table").click()
    expect(page.get_by_role("textbox", name="Missing-value codes")).to_have_value("-99")
    page.get_by_text("Command that repeats this").click()
    expect(page.get_by_text("--sheet Current --missing=-99 --categorical store")).to_be_visible()
