import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import PHONE, overflows, violations
from tests.execution.engine.steps import call, step


def test_a_gate_arrives_in_the_inbox_and_is_approved_on_a_phone(visit, server):
    start = call("start", "ask", {"question": "Which word?"})
    run = server.settled(server.run(start, step("send", "post", value="{{ start }}", approval=True)))["id"]
    page = visit("bob", f"/approvals/?run={run}", **PHONE)
    page.get_by_role("button", name="Send answer").tap()
    expect(page.get_by_text("This field is required")).to_be_visible()
    page.get_by_label("Your answer").fill("long" * 100)
    page.get_by_role("button", name="Send answer").tap()
    expect(page.locator(".sent")).to_contain_text("long" * 100)
    assert not overflows(page)
    page.get_by_role("button", name="Approve").tap()
    expect(page.locator("#nothing")).to_be_visible()
    assert server.settled(run)["output"] == "long" * 100
    expect(page.locator("#inbox-count")).to_have_text(str(len(server.get("approvals/")["results"]) or ""))


def test_a_list_is_searched_by_keyboard_and_follows_new_runs(visit, server):
    page = visit("vic", "/runs/")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.type("/zeppelin")
    expect(page.get_by_text("No run matches")).to_be_visible()
    server.run(step("a"), goal="Moor the Zeppelin")
    expect(page.locator("tbody tr")).to_have_text([re.compile("Moor the Zeppelin")])
    expect(page.get_by_role("searchbox")).to_be_focused()


@pytest.fixture
def pages(server):
    """The address of each kind of page, with something of every sort on it."""
    inputs = {"city": {"type": "string", "default": "Oslo"}}
    saved = call("saved", "write_file", {"path": "notes.md", "content": "# Notes"})
    busy = server.run(
        saved,
        step("broken", "outside", fail=99),
        step("blocked", needs=["broken"]),
        step("send", "post", approval=True, for_each=[1, 2]),
        call("which", "ask", {"question": "Which?", "choices": ["a", "b"]}),
        call("count", "manual", {"instructions": "Count them."}),
        call("think", "llm", {"task": "Think"}),
        inputs=inputs,
        max_cost=0.0000001,
    )
    plan = server.approved(step("sent", "post"), inputs=inputs)
    done = server.post(f"plans/{plan}/runs/")["id"]
    schedule = server.post("schedules/", plan=plan, cron="0 0 29 2 *")["id"]
    assert [server.settled(run)["status"] for run in (busy, done)] == ["waiting", "completed"]
    yield [
        *("/", "/plans/", "/runs/", "/usage/", "/audit/?kind=approvals", "/files/", "/members/", "/tokens/"),
        *(f"/runs/{busy}/?step=broken", f"/runs/{busy}/file/?path=notes.md", f"/approvals/?run={busy}"),
        *(f"/runs/{done}/", f"/runs/{done}/rerun/", "/accounts/password/change/"),
        *("/schedules/", f"/schedules/{schedule}/", f"/schedules/new/?plan={plan}"),
        *("/admin/", "/admin/plans/plantemplate/", "/admin/execution/webhook/add/"),
    ]
    server.post(f"runs/{busy}/cancel/")


@pytest.mark.services  # For its half minute of CPU, which would double the other browser tests.
@pytest.mark.timeout(400)
def test_every_page_passes_axe_in_light_and_dark_and_fits_a_phone(visit, pages):
    page, faults = visit("root", None), {}
    wide = page.viewport_size
    for path in pages:
        page.emulate_media(color_scheme="light")
        page.set_viewport_size(wide)
        assert page.goto(path).ok
        expect(page.locator(".step[open] > .step-body:empty")).to_have_count(0)
        found = violations(page)
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(PHONE["viewport"])
        if found := found + violations(page, runOnly=["color-contrast"]) + ["overflows"] * overflows(page):
            faults[path] = found
    assert faults == {}
