from playwright.sync_api import expect

from tests.browser.driving import PASSWORD, violations


def test_signing_in_by_keyboard_leads_to_the_page_that_was_asked_for(visit):
    page = visit(None, "/runs/")
    assert violations(page) == []
    page.keyboard.type("ada")
    page.keyboard.press("Tab")
    page.keyboard.type(f"{PASSWORD}\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Runs")
