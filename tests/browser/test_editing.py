"""Editing a plan in forms, and as YAML."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import press, violations

STEPS = [
    {"id": "net", "tool": "calculate", "args": {"expression": "100 + 20"}},
    {"id": "gross", "tool": "calculate", "args": {"expression": "{{ net }} * 1.2"}},
    {"id": "spare", "tool": "value", "args": {"value": "unused"}},
]


@pytest.fixture
def plan(server):
    """A draft's path, which is also its path in the API."""
    return f"plans/{server.post('plans/', spec={'goal': 'Add the tax', 'steps': STEPS})['id']}/"


def test_steps_are_added_rewired_and_removed_without_any_json(visit, server, plan):
    page = visit("ada", f"/{plan}")
    page.get_by_role("link", name="Add step").click()
    page.get_by_label("Id", exact=True).fill("send")
    page.get_by_label("Tool", exact=True).select_option('"http_request"')
    page.get_by_label("url", exact=True).fill("https://books.example/entries")
    press(page, "Add to params")
    expect(page.get_by_label("Name of name1")).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("amount")

    amount = page.get_by_role("textbox", name="name1", exact=True)
    amount.fill("{{ nett }}")
    expect(page.locator('[data-name="f.args.params"] > .error')).to_contain_text("Did you mean net?")
    amount.fill("EUR {{ ")
    picker = page.get_by_role("listbox", name="References")
    expect(picker.get_by_role("option").first).to_contain_text("net")
    assert violations(page) == []
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(amount).to_have_value("EUR {{ gross }}")
    expect(page.locator('[data-name="f.args.params"] > .error')).to_be_empty()
    page.get_by_role("checkbox", name="spare").check()
    press(page, "Save")
    expect(page.locator("#step-send")).to_contain_text("After spare, gross")

    page.get_by_role("link", name="Edit net").click()
    page.get_by_role("checkbox", name="send").check()
    expect(page.locator("#editor")).to_contain_text("wait for each other in a cycle")
    page.get_by_role("checkbox", name="send").uncheck()
    page.get_by_label("Id", exact=True).fill("subtotal")
    press(page, "Save")

    page.once("dialog", lambda question: question.accept())
    page.get_by_label("More for spare").click()
    press(page.locator("#step-spare"), "Remove")
    expect(page.locator("#step-spare")).to_have_count(0)
    args = {"url": "https://books.example/entries", "params": {"amount": "EUR {{ gross }}"}}
    assert server.get(plan)["spec"]["steps"] == [
        STEPS[0] | {"id": "subtotal"},
        STEPS[1] | {"args": {"expression": "{{ subtotal }} * 1.2"}},
        {"id": "send", "tool": "http_request", "args": args},
    ]


def test_two_people_editing_at_once_lose_nothing(visit, server, plan):
    ada, bob, root = (visit(name, f"/{plan}steps/gross/") for name in ("ada", "bob", "root"))
    ada.get_by_label("expression", exact=True).fill("{{ net }} * 1.19")
    bob.get_by_label("Description").fill("With tax")
    root.get_by_label("expression", exact=True).fill("{{ net }} * 1.21")
    press(ada, "Save")
    expect(ada.locator("#toasts")).to_contain_text("Saved version 2.")
    press(bob, "Save")
    expect(bob.locator("#step-gross")).to_contain_text(re.compile(r"With tax.*1\.19", re.S))

    press(root, "Save")
    expect(root.get_by_role("alert")).to_contain_text(re.compile(r"Theirs.*1\.19.*Yours.*1\.21", re.S))
    expect(root.get_by_role("alert")).to_be_focused()
    assert server.get(plan)["version"] == 3
    press(root, "Save mine")
    expect(root.locator("#step-gross")).to_contain_text(re.compile(r"With tax.*1\.21", re.S))


def test_work_that_could_not_be_saved_is_kept_and_not_left_in_silence(visit, plan):
    page = visit("ada", f"/{plan}steps/net/", expected="ERR_INTERNET_DISCONNECTED|htmx:")
    page.get_by_label("Description").fill("Before tax")
    page.context.set_offline(True)
    press(page, "Save")
    expect(page.locator("#toasts")).to_contain_text("can't be reached")
    page.context.set_offline(False)
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda question: question.dismiss())
        page.evaluate("setTimeout(() => location.assign('/plans/'))")
    assert asked.value.type == "beforeunload"
    press(page, "Save")
    expect(page.locator("#step-net")).to_contain_text("Before tax")


def test_yaml_is_checked_as_it_is_typed_and_an_error_leads_to_its_line(visit, plan):
    page = visit("ada", f"/{plan}yaml/")
    box = page.get_by_label("The plan as YAML")
    box.fill(box.input_value().replace("tool: value", "tool: <b>valu</b>"))
    expect(page.locator("#elsewhere")).to_contain_text("There is no tool <b>valu</b>.")
    page.get_by_role("button", name="Line 12").click()
    page.keyboard.type("  tool: value\n  retries: 2")
    expect(page.locator("#elsewhere")).to_be_empty()
    page.on("dialog", lambda question: question.dismiss())  # A warning now would hold the page back.
    press(page, "Save")
    expect(page.locator("#step-spare")).to_contain_text("2 more attempts")
