"""Reading a plan and deciding on it."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import PHONE, overflows, press, violations

SPEC = {
    "goal": "Pass on the news",
    "inputs": {"topics": {"type": "array", "items": {"type": "string"}, "default": ["rain"]}},
    "steps": [
        {"id": "news", "tool": "outside", "args": {"name": "news", "value": "{{ inputs.topics }}"}},
        {"id": "tell", "tool": "post", "args": {"name": "tell", "value": "{{ news }}"}},
    ],
    "output": "{{ tell }}",
}


@pytest.fixture
def plan(server):
    """The path, on the site and in the API, of a draft that ada wrote."""
    made = server.api.post("plans/", json={"spec": SPEC}, headers={"Authorization": f"Bearer {server.tokens['ada']}"})
    return f"plans/{made.json()['id']}/"


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab never reaches {target}")


def test_a4_a_second_user_approves_on_a_phone_but_only_the_version_that_they_saw(visit, server, plan):
    ada = visit("ada", f"/{plan}")
    expect(ada.get_by_role("main")).to_contain_text("Waiting for an approver.")
    expect(ada.get_by_role("button", name="Approve")).to_have_count(0)
    bob = visit("bob", f"/{plan}", **PHONE)
    assert not overflows(bob)
    press(bob, "Approve")
    bob.get_by_role("checkbox", name="tell").tap()
    bob.locator("#approve").get_by_label("Comment").fill("Fine by me")

    ada.get_by_role("link", name="Edit tell").click()
    ada.get_by_label("Description").fill("Tell the team")
    press(ada, "Save")
    expect(ada.locator("#step-tell")).to_contain_text("Tell the team")
    press(bob, "Approve only")
    expect(bob.get_by_role("alert")).to_contain_text("now at version 2")
    assert server.get(plan)["status"] == "draft"

    press(bob, "Approve")
    expect(bob.get_by_role("checkbox", name="tell")).to_be_checked()
    expect(bob.get_by_role("button", name="Approve only")).to_be_in_viewport(ratio=1)
    press(bob, "Approve only")
    expect(bob.locator(".activity")).to_contain_text("Fine by me")
    ada.reload()
    ada.get_by_role("link", name="Run", exact=True).click()
    press(ada, "Start the run")
    expect(ada.locator("#result")).to_contain_text("rain")  # With no gate, since bob waived it.


@pytest.mark.services
def test_a_plan_is_read_edited_approved_and_rehearsed_by_keyboard_alone(visit, plan):
    page = visit("bob", f"/{plan}")
    keys = page.keyboard

    def enter(target):
        tab_to(page, target)
        keys.press("Enter")

    enter(page.get_by_role("link", name="Skip to the content"))
    tab_to(page, page.locator('.pg-node[data-step="news"]'))
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(page.locator("#step-tell")).to_be_focused()
    enter(page.get_by_role("link", name="Edit tell"))
    enter(page.get_by_role("link", name="Skip to the content"))
    tab_to(page, page.get_by_label("Description"))
    keys.type("Tell the team\n")
    expect(page.locator("#step-tell")).to_contain_text("Tell the team")
    enter(page.get_by_role("button", name="Approve", exact=True))
    enter(page.get_by_role("button", name="Approve and run"))
    enter(page.get_by_role("button", name="Rehearse"))
    expect(page.locator("#rehearsed")).to_contain_text("tell")


@pytest.mark.timeout(400)
@pytest.mark.services
def test_the_plan_pages_pass_axe_in_light_and_dark_and_fit_a_phone(visit, server, plan):
    server.post(f"{plan}approve/", version=1)
    page = visit("bob", f"/{plan}run/", reduced_motion="reduce")
    wide = page.viewport_size

    def check():
        assert violations(page) == [], page.url
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(PHONE["viewport"])
        assert violations(page, runOnly=["color-contrast", "link-in-text-block"]) == [], page.url
        assert not overflows(page), page.url
        page.emulate_media(color_scheme="light")
        page.set_viewport_size(wide)

    check()
    wider = [SPEC["steps"][0] | {"args": {"name": "news", "value": "{{ inputs.topics }} today"}}, SPEC["steps"][1]]
    wider += [{"id": "wipe", "tool": "demolish", "args": {"name": "wipe"}, "needs": ["tell"]}]
    assert server.api.put(plan, json={"version": 1, "spec": SPEC | {"steps": wider}}).is_success
    for path in ("/plans/new/", "/templates/", *(f"/{plan}{tab}" for tab in ("versions/", "yaml/", "steps/tell/", ""))):
        page.goto(path)
        check()
    press(page, "Approve")
    check()


def test_markup_in_a_plan_stays_inert_wherever_it_is_shown(visit, server, site):
    watcher = site()
    markup = f'"></textarea></title><img src="{watcher.url}/a" onerror="document.body.remove()">![]({watcher.url}/b)'
    steps = [{"id": name, "description": markup, "tool": "value", "args": {"value": markup}} for name in "ab"]
    spec = {"goal": markup, "inputs": {"note": {"type": "string", "description": markup, "default": markup}}}
    plan = f"/plans/{server.post('plans/', spec=spec | {'steps': steps})['id']}/"
    page = visit("ada", plan)
    page.get_by_label("More for b").click()
    page.locator("#step-b").get_by_role("link", name="Comment").click()
    expect(page.get_by_placeholder("Comment on b")).to_be_focused()
    page.keyboard.insert_text(markup)
    press(page, "Comment")
    expect(page.locator("#step-b:target .step-comment")).to_contain_text("onerror")
    for path in ("", "versions/", "yaml/", "edit/", "steps/b/"):
        page.goto(plan + path)
        expect(page.get_by_role("main").locator("img")).to_have_count(0)
    page.get_by_label("value", exact=True).fill("{{ a")
    expect(page.get_by_role("listbox")).to_contain_text("<img")
    assert watcher.requests == []


def test_a_large_graph_shows_what_is_scrolled_or_moved_to(visit, server):
    steps = [
        {"id": f"s{lane}_{at}", "tool": "value", "args": {"value": f"{{{{ s{lane}_{at - 1} }}}}" if at else 1}}
        for at in range(70)
        for lane in range(3)
    ]
    page = visit("vic", f"/runs/{server.settled(server.run(*steps, output=1))['id']}/")
    first, middle, last = (page.locator(f'.pg-node[data-step="{id}"]') for id in ("s0_0", "s1_35", "s2_69"))
    expect(middle).to_be_hidden()
    page.locator(".pg-view").evaluate("view => view.scrollTo(0, (view.scrollHeight - view.clientHeight) / 2)")
    expect(middle).to_be_visible()
    first.press("End")
    page.keyboard.press("ArrowUp")
    expect(page.locator('.pg-node[data-step="s2_68"]')).to_be_focused()
    expect(last).to_be_visible()
    expect(last).to_have_attribute("data-status", "completed")
