import json

import pytest
from playwright.sync_api import expect

from tests.browser.driving import violations
from tests.execution.engine.steps import call, step
from tests.fakes.door import Door


@pytest.fixture
def door():
    with Door() as opened:
        yield opened


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def ends(page, status):
    expect(page.locator("#status")).to_have_text(status)


def test_a_gate_opens_live_and_is_approved_by_keyboard(visit, server, door):
    first, aside = door.hold("first"), door.hold("aside")
    gated = door.step("send", "write", note="{{ first }}", approval=True)
    run = server.run(door.step("first"), door.step("aside"), gated, output="{{ send }}")
    page = visit("bob", f"/runs/{run}/")
    expect(page.locator("[data-step=first]")).to_have_attribute("data-status", "running")
    first.set()
    expect(page.locator(".approval .sent")).to_contain_text("first answered")
    page.get_by_label("Comment").focus()
    page.keyboard.type("Looks")
    aside.set()  # The page changes under the typist, who loses neither text nor focus.
    expect(page.locator("#step-aside > summary")).to_contain_text("Completed")
    page.keyboard.type(" right")
    assert "send" not in door.counts()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    ends(page, "Completed")
    expect(page.locator("#result")).to_contain_text("send answered")
    expect(page.locator("#decided")).to_contain_text("Looks right")
    assert [knock.body for knock in door.knocks["send"]] == [b"'first answered'"]
    page.locator("[data-step=first]").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#step-send .step-body")).to_contain_text("first answered")


def test_a_replan_shows_its_reason_and_diff_before_and_after_approval(visit, server, model):
    model.say({"steps": [step("mirror", "post")], "output": "{{ mirror }}"})
    run = server.run(step("source", fail=99, on_failure="replan"))
    page = visit("bob", f"/runs/{run}/")
    for words in ("source broke", "removed", "added", "mirror"):
        expect(page.locator(".approval")).to_contain_text(words)
    assert violations(page) == []
    press(page, "Approve the new steps")
    ends(page, "Completed")
    expect(page.locator("[data-step=mirror]")).to_have_attribute("data-status", "completed")
    expect(page.locator("[data-step=source]")).to_have_count(0)
    page.locator("#replan-2 > summary", has_text="source broke").click()
    expect(page.locator("#replan-2").get_by_text("mirror").first).to_be_visible()


def test_an_unknown_write_is_settled_without_being_repeated(visit, server, door):
    door.hold("pay")
    run = server.run(door.step("pay", "write", timeout=0.3), output="{{ pay.receipt }}")
    page = visit("bob", f"/runs/{run}/")
    expect(page.locator("#step-pay > summary")).to_contain_text("Unknown")
    page.get_by_label("Its result, if it was made").fill('{"receipt": "R-17"}')
    press(page, "It was made")
    expect(page.locator("#result")).to_contain_text("R-17")
    assert door.counts().get("pay", 0) <= 1


def test_s4_the_page_gets_1000_events_once_each_across_lost_broadcasts_and_a_reconnect(visit, server, door):
    def batch(id, after):
        return call(id, "value", {"value": 1}, for_each=[0] * 250, needs=[after])

    steps = [door.step("go"), call("lose", "lose_broadcasts", {}, needs=["go"]), door.step("half", needs=["one"])]
    go, half = door.hold("go"), door.hold("half")
    run = server.run(*steps, batch("one", "lose"), batch("two", "half"), output="done")
    page, sockets, heard, online = visit("vic", None), [], [], [True]

    def relay(ours):
        if not online[0]:
            return ours.close()
        theirs = ours.connect_to_server()
        theirs.on_message(lambda text: (heard.append(json.loads(text)["seq"]), ours.send(text)))
        return sockets.append(theirs)

    page.route_web_socket("**/ws/runs/**", relay)
    page.goto(f"/runs/{run}/")
    expect(page.locator("#connection .live")).to_be_visible()
    rendered = int(page.locator("#feed li").last.get_attribute("data-seq"))
    go.set()
    expect(page.locator("#feed li").first).to_contain_text("half")
    online[0] = False
    sockets[0].close()
    expect(page.get_by_text("Offline, reconnecting")).to_be_visible()
    half.set()
    assert server.settled(run)["status"] == "completed"
    online[0] = True
    expect(page.locator("#feed li").first).to_contain_text("plan.completed")
    expect(page.get_by_text("Offline, reconnecting")).to_be_hidden()
    ends(page, "Completed")
    assert (rendered, heard[-1] > 1000, len(sockets)) == (1, True, 2)
    assert heard[0] <= 4 and heard == list(range(heard[0], heard[-1] + 1))
    assert page.locator("#feed li").evaluate_all("all => all.map(li => +li.dataset.seq)") == heard[:-201:-1]


def test_a_socket_that_dies_without_closing_is_replaced(visit, server):
    run = server.settled(server.run(step("a", approval=True)))["id"]
    page, sockets = visit("vic", None), []

    def silent_at_first(ours):
        if sockets:
            ours.connect_to_server()
        sockets.append(ours)

    page.route_web_socket("**/ws/runs/**", silent_at_first)
    page.clock.install()
    page.goto(f"/runs/{run}/")
    expect(page.locator("#connection .live")).to_be_visible()
    server.post(f"runs/{run}/cancel/")
    server.settled(run)
    page.clock.fast_forward(10_000)
    ends(page, "Cancelled")
    page.clock.fast_forward(10_000)
    page.clock.fast_forward(10_000)
    expect(page.locator("#feed")).to_contain_text("plan.cancelled")


def test_a_run_is_paused_retried_cancelled_and_run_again(visit, server, door):
    held = door.hold("write")
    flaky = step("flaky", name=f"flaky-{door.server_port}", fail=1, needs=["write"])
    run = server.run(door.step("write", "write"), flaky, step("last", needs=["flaky"], approval=True))
    page = visit("ada", f"/runs/{run}/")
    expect(page.locator("#step-write > summary")).to_contain_text("Running")
    press(page, "Pause")
    expect(page.locator("#stopping")).to_be_visible()
    held.set()
    ends(page, "Paused")
    press(page, "Resume")
    ends(page, "Failed")
    page.get_by_role("link", name="See the failed step").click()
    press(page, "Retry")
    ends(page, "Waiting")
    press(page, "Cancel")
    press(page, "Cancel the run")
    ends(page, "Cancelled")
    page.locator("#step-write > summary").click()
    page.get_by_role("link", name="Re-run from here").click()
    page.get_by_label("Make this write again").check()
    press(page, "Start the re-run")
    ends(page, "Waiting")
    assert (run in page.url, door.counts()) == (False, {"write": 2})


def test_a_viewer_sees_everything_and_is_offered_nothing(visit, server):
    run = server.settled(server.run(step("bad", fail=99), step("send", "post", value="Hello", approval=True)))["id"]
    page = visit("vic", f"/runs/{run}/?step=bad")
    expect(page.locator("#step-bad .step-body")).to_contain_text("bad broke")
    expect(page.locator(".approval")).to_contain_text("Hello")
    for path in (None, "/", "/approvals/", "/files/", "/members/", "/schedules/"):
        if path:
            page.goto(path)
        expect(
            page.locator("main :is([method=post], [hx-post], [data-open], [href*=rerun], [href*='/new/'])")
        ).to_have_count(0)


def test_markup_and_remote_images_stay_inert(visit, server, model, door):
    markup = "<img src=x class=planted onerror=alert(1)>"
    rich = f"{markup} ![logo]({door.url}/image) [link](javascript:alert(1)) <script>alert(1)</script> **bold**"
    drawing = f"<svg xmlns='http://www.w3.org/2000/svg' width='40' height='40'><image href='{door.url}/svg'/></svg>"
    model.say(rich)
    run = server.run(
        call("notes", "write_file", {"path": f"{markup}.md", "content": rich}, description=markup),
        call("picture", "write_file", {"path": "chart.svg", "content": drawing}),
        step("show", value=rich, approval=True),
        goal=markup,
    )
    page, requests = visit("bob", None), []
    page.on("request", lambda request: requests.append(request.url))

    def inert(holder="main"):
        expect(page.locator(holder)).to_contain_text(markup)
        expect(page.locator(".planted, main img:not(.preview), main [href^='javascript:']")).to_have_count(0)

    page.goto(f"/runs/{run}/?step=show")
    inert(".approval")
    page.get_by_label("Comment").fill(markup)
    press(page, "Approve")
    for holder in ("h1", "#feed", "#result", "#step-show .step-body", "#files", "#decided"):
        inert(holder)
    expect(page.locator("#result strong")).to_have_text("bold")
    expect(page.locator("img.preview")).to_have_js_property("naturalWidth", 40)
    page.get_by_role("link", name=f"{markup}.md", exact=True).click()
    inert(".prose")
    for path in ("/", "/runs/", "/plans/", "/audit/"):
        page.goto(path)
        inert()
    assert [url for url in requests if not url.startswith(server.url)] == []
