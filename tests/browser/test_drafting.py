"""From a goal, a file or an example to an answer."""

import re
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.browser.driving import PASSWORD, add_people, press, violations
from tests.conftest import SHARED
from tests.fakes.model import Reply
from tests.live import Server

GOAL = "Research Python's creator and calculate their birth year minus 1900"
PERSON = {"type": "object", "properties": {"name": {"type": "string"}, "year": {"type": "integer"}}}
STEPS = [
    {"id": "find", "description": "Look the creator up", "tool": "search", "args": {"query": "Ruby designer"}},
    {"id": "creator", "tool": "llm", "args": {"task": "Who, born when?", "data": "{{ find }}", "schema": PERSON}},
    {"id": "difference", "tool": "calculate", "args": {"expression": "{{ creator.year }} - 1900"}},
]


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A server as it is first started: with no model."""
    with Server(tmp_path_factory.mktemp("bare")) as server:
        add_people(server)
        yield server


def ask(page, goal):
    page.locator("#goal").fill(goal)
    page.locator("#goal").press("Control+Enter")


def approve_and_run(page):
    press(page, "Approve")
    press(page, "Approve and run")


@pytest.mark.timeout(400)
def test_the_main_job_from_signing_in_to_the_answer(visit, server, model):
    watching = Event()

    def extract(request):
        # Only what Wikipedia said of the edited query holds this year: the drafted one finds 1965.
        name, year = re.search(r"(\w[\w ]+) \(born \d+ \w+ (\d{4})\)", request.text).groups()
        return Reply({"name": name, "year": int(year)}, hold=watching)

    def answer(request):
        return f"Their birth year minus 1900 is {re.search(r'difference.*?([0-9]+)', request.last, re.S)[1]}."

    model.say({"steps": STEPS}, extract, answer)
    page = visit(None)
    page.get_by_label("Username").fill("bob")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    ask(page, GOAL)
    page.get_by_role("link", name="Edit find").click()
    page.get_by_label("query", exact=True).fill("creator of the Python programming language")
    press(page, "Save")
    expect(page.locator("#step-find")).to_contain_text("creator of the Python")
    approve_and_run(page)

    expect(page.locator('.pg-node[data-step="creator"]')).to_have_attribute("data-status", "running")
    page.evaluate("window.neverReloaded = true")
    watching.set()
    expect(page.locator('.pg-node[data-status="completed"]')).to_have_count(3)
    expect(page.locator("#attention")).to_contain_text("Their birth year minus 1900 is 56.")
    assert page.evaluate("window.neverReloaded")
    assert server.get(page.url.removeprefix(f"{server.url}/"))["output"] == 56
    assert [request.is_planning for request in model.requests] == [True, False, False]


def test_steps_appear_while_the_model_writes_them(visit, model):
    rest = Event()
    model.say(Reply({"steps": STEPS}, hold=rest))
    page = visit("ada", "/plans/new/")
    ask(page, "Find out when a language's designer was born")
    expect(page.locator("#drafting")).to_contain_text("Look the creator up")
    expect(page.locator("#drafting")).not_to_contain_text("difference")
    assert violations(page) == []
    rest.set()
    expect(page.locator("#step-difference")).to_be_visible()

    model.say({"steps": STEPS[:2]})
    press(page, "Revise")
    page.get_by_label("What should change?").fill("Leave out the sum")
    press(page, "Revise the plan")
    page.get_by_role("link", name="See what changed").click()
    expect(page.locator(".diff")).to_contain_text("1 removed")


def test_a_drafting_is_stopped_and_tried_again(visit, model):
    rest = Event()
    model.say(Reply({"steps": STEPS}, hold=rest), {"steps": STEPS[:1]})
    page = visit("ada", "/plans/new/")
    ask(page, "Find out who designed a language")
    expect(page.locator("#drafting")).to_contain_text("Look the creator up")
    press(page, "Stop")
    expect(page.get_by_role("main")).to_contain_text("ada stopped the drafting.")
    rest.set()
    press(page, "Try again")
    expect(page.locator("#step-find")).to_be_visible()
    expect(page.locator("#step-creator")).to_have_count(0)


def test_an_empty_goal_and_a_model_that_is_down_are_named_and_the_typing_is_kept(visit, model):
    model.otherwise = Reply("The server is overloaded.", status=503, headers={"Retry-After": "0"})
    page = visit("ada", "/plans/new/")
    page.get_by_label("Context").fill("We are in Lisbon.")
    ask(page, "  ")
    expect(page.get_by_role("alert")).to_have_text("The goal is empty.")
    ask(page, "Say what time it is")
    expect(page.get_by_role("main")).to_contain_text("The server is overloaded.")
    page.get_by_role("link", name="Change the goal").click()
    expect(page.locator("#goal")).to_have_value("Say what time it is")
    expect(page.get_by_label("Context")).to_have_value("We are in Lisbon.")


def test_a_broken_file_is_named_by_line_and_can_be_mended_in_the_box(visit):
    text = "goal: Add\nsteps:\n  - id: sum\n    tool: calculat\n    args: {expression: 2 + 3}\n"
    page = visit("ada", "/plans/new/?from=file")
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    page.get_by_label("Or upload a file").set_input_files({"name": "a.yaml", "mimeType": "", "buffer": saved})
    press(page, "Import the plan")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Line 4.*calculat.*calculate"))
    expect(page.get_by_label("Paste a plan")).to_have_value(text)
    page.get_by_role("button", name="Line 4").click()
    page.keyboard.type("    tool: calculate")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#step-sum")).to_contain_text("2 + 3")


def test_p6_with_no_model_the_page_says_how_to_add_one_and_an_example_does_real_work(visit, bare):
    page = visit("root", "/plans/new/", at=bare)
    expect(page.get_by_role("main")).to_contain_text(re.compile("OPENAI_API_KEY.*Ollama", re.S))
    press(page, "Use split-a-bill")
    approve_and_run(page)
    page.get_by_label("tip_percent").fill("200")
    press(page, "Start the run")
    expect(page.get_by_label("tip_percent")).to_have_accessible_description(re.compile("100"))
    page.get_by_label("tip_percent").fill("10")
    press(page, "Start the run")
    expect(page.locator("#attention")).to_contain_text("The bill comes to 81.84 with the tip.")


def test_with_no_model_a_listed_goal_becomes_steps_that_are_given_tools(visit, bare):
    page = visit("ada", at=bare)
    ask(page, "First note the time, then tell the team")
    page.get_by_role("link", name="Edit step_1").click()
    page.get_by_label("Tool", exact=True).select_option('"current_time"')
    expect(page.get_by_label("instructions", exact=True)).to_have_count(0)
    press(page, "Save")
    expect(page.locator("#step-step_1")).to_contain_text(re.compile("current_time.*Note the time", re.S))


@pytest.mark.shared
def test_the_invoice_plan_runs_from_the_page_with_no_model(visit, bare):
    page = visit("bob", "/plans/new/?from=file", at=bare)
    page.get_by_label("Or upload a file").set_input_files(SHARED / "plans/invoice_total.yaml")
    press(page, "Import the plan")
    approve_and_run(page)
    press(page, "Start the run")
    expect(page.locator("#attention")).to_contain_text("Net $242.5, with tax $291")


def test_a_double_click_asks_for_one_draft(visit):
    page = visit("ada", "/plans/new/")
    page.locator("#goal").fill("Only once")
    page.route("**/plans/new/", lambda route: route.fulfill(status=204))  # The page stays, as while a server is busy.
    sent = page.get_by_role("button", name="Draft a plan").evaluate(
        """button => {
            const sent = [];
            addEventListener("submit", (event) => sent.push(!event.defaultPrevented));
            button.click();
            button.click();
            return sent;
        }"""
    )
    assert sent == [True, False]
