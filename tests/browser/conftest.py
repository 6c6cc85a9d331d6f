"""One Chromium and one real `planner serve` for all the browser tests. Any console error fails the test.

    page = visit("ada", "/plans/")      # ada is an author, bob an approver, vic a viewer, root a superuser
    server.run(step, …), server.api     # see tests.live; acts as root
    model.say(…)                        # the server's model; `server.wikipedia` is its Wikipedia

The server keeps what earlier tests made, so look for your own plan or run, never for an empty list.
"""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import add_people, chromium, window
from tests.fakes.model import FakeModel
from tests.fakes.web import Wikipedia
from tests.live import Server

expect.set_options(timeout=30_000)
#: Without a GPU, drawing spinners would take much of the tests' time.
_STILL = {"reduced_motion": "reduce"}
#: Chromium logs every refusal that a form gets, though showing one is the page working as it should.
_REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (400|403|409) ")


# Not for the session: Playwright keeps an event loop running in this thread, in which Django refuses to query.
@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    wikipedia = Wikipedia()
    env = {"PLANNER_WIKIPEDIA_URL": wikipedia.url, "PLANNER_TOOL_MODULES": "tests.tools,tests.browser.lossy"}
    with FakeModel() as model, Server(tmp_path_factory.mktemp("server"), **env, **model.env) as running:
        running.model, running.wikipedia = model, wikipedia
        add_people(running)
        yield running
    wikipedia.close()


@pytest.fixture(autouse=True)
def model(server):
    """The server's model, with nothing left from earlier tests. Unscripted, it writes a run's answer."""
    server.model.script.clear()
    server.model.requests.clear()
    server.model.otherwise = "Done."
    return server.model


@pytest.fixture
def visit(browser, server):
    """Open a path as someone, or with None signed out. Options go to `new_context`; `expected` errors are allowed."""
    pages, errors = [], []

    def open_page(name, path="/", *, expected=None, at=server, **options):
        def note(message):
            allowed = _REFUSAL.match(message.text) or (expected and re.search(expected, message.text))
            if message.type == "error" and not allowed:
                errors.append(f"{message.text} ({message.location['url']})")

        pages.append(page := window(browser, at, name, **_STILL | options))
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(error.stack or str(error)))
        if path:
            page.goto(path)
        return page

    yield open_page
    seen = list(errors)
    for page in pages:
        page.context.close()
    assert seen == []
