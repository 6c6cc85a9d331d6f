import json
from io import BytesIO
from threading import Event, Timer

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from execution.approvals import decide
from execution.runs import cancel_run, start_run
from plans.tools import ToolError
from tests.fakes.web import Reply
from tests.live import eventually

PROSE = "The harbour café opened in 1932 and has served the ferry crews every morning since then. " * 5


def pdf(text):
    writer, file = PdfWriter(), BytesIO()
    page, content = writer.add_blank_page(200, 200), ContentStream(None, None)
    font = DictionaryObject(
        {NameObject(k): NameObject(v) for k, v in [("/Subtype", "/Type1"), ("/BaseFont", "/Helvetica")]}
    )
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    content.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(file)
    return file.getvalue()


def test_fetch_url_gives_clean_text(use, site):
    page = f"<html><meta charset=latin-1><nav><a href=/>Menu</a></nav><article><p>{PROSE}</p></article>"
    page += "<script>x()</script>"
    html = Reply(page.encode("latin-1"), headers={"Content-Type": "text/html"})
    web = site(
        {"/page": html, "/paper": pdf("Tide tables"), "/scan": pdf(""), "/plain": "a < b", "/image": b"\x89\0\0"}
    )
    assert use("fetch_url", url=f"{web.url}/page") == PROSE.strip()
    assert use("fetch_url", url=f"{web.url}/paper") == "Tide tables"
    assert use("fetch_url", url=f"{web.url}/plain") == "a < b"
    for path, message in [("scan", "without text"), ("image", "not text"), ("gone", "404 Not Found")]:
        with pytest.raises(ToolError, match=message):
            use("fetch_url", url=f"{web.url}/{path}")


def test_a_write_sends_json_with_its_idempotency_key(use, site, tool_context):
    api = site({"/orders": Reply({"id": 7}, 201)})
    url = f"{api.url}/orders?a=1"
    reply = use("http_request", url=url, method="POST", body={"n": "é"}, params={"b": "&"}, context=tool_context)
    assert (reply["status"], reply["body"], reply["headers"]["content-type"]) == (201, {"id": 7}, "application/json")
    (sent,) = api.requests
    assert (json.loads(sent.body), sent.query) == ({"n": "é"}, {"a": "1", "b": "&"})
    assert sent.headers["Idempotency-Key"] == "key"


def test_an_error_status_fails_and_says_whether_to_try_again(use, site):
    api = site({"/busy": Reply("Slow down", 429, {"Retry-After": "7"}), "/bad": Reply({"error": "No such item"}, 400)})
    with pytest.raises(ToolError, match="429") as busy:
        use("http_request", url=f"{api.url}/busy")
    with pytest.raises(ToolError, match="No such item") as bad:
        use("http_request", url=f"{api.url}/bad")
    assert (busy.value.permanent, busy.value.retry_after, bad.value.permanent) == (False, 7, True)


def test_a_url_is_checked_before_review(reviewed):
    assert "http://" in reviewed("fetch_url", url="shop.example/{{ inputs.x }}")
    assert reviewed("fetch_url", url="{{ inputs.x }}") == ""


def test_a_post_whose_reply_is_lost_waits_for_a_person(approved, finish, site):
    api = site({"/": lambda _: None})
    run = finish(
        approved({"id": "a", "tool": "http_request", "args": {"url": api.url, "method": "POST"}, "retries": 2})
    )
    assert (run.status, run.steps()[0].status, len(api.requests)) == ("waiting", "unknown", 1)


@pytest.mark.parametrize(("depth", "kind"), [(99, list), (100, str), (20_000, str)])
def test_a_reply_too_deep_to_store_stays_text_and_its_write_completes(approved, finish, site, depth, kind):
    api = site({"/": "[" * depth + "]" * depth})
    run = finish(approved({"id": "a", "tool": "http_request", "args": {"url": api.url, "method": "POST"}}))
    assert (run.status, type(run.output["body"])) == ("completed", kind)


def test_the_backlog_plan_mails_a_total_after_its_gate(approved, approver, finish, settle, site, smtp):
    shop = site({"/orders/north": {"open": 70}, "/orders/south": {"open": 41}})
    mail = {"to": ["team@shop.example"], "subject": "Backlog", "body": "{{ total }} orders are open."}
    total = "{{ orders[0].body.open }} + {{ orders[1].body.open }}"
    get = {"url": shop.url + "/orders/{{ item }}"}
    run = finish(
        approved(
            {"id": "orders", "for_each": ["north", "south"], "tool": "http_request", "args": get},
            {"id": "total", "tool": "calculate", "args": {"expression": total}},
            {"id": "mail", "when": "{{ total }} > 100", "tool": "send_email", "args": mail},
        )
    )
    assert (run.status, smtp) == ("waiting", [])
    decide(run.approvals.get(), "approve", by=approver)
    assert settle(run).status == "completed"
    assert smtp[0].get_content().strip() == "111 orders are open."


def test_search_asks_wikipedia_and_keeps_its_ranking(use, wikipedia):
    found = use("search", query="creator of the Python programming language")
    assert [each["title"] for each in found] == ["Guido van Rossum", "Python (programming language)"]
    assert "1956" in found[0]["text"]
    assert use("search", query="zzzzzz") == []


@pytest.mark.parametrize(
    ("reply", "message"), [({"error": {"info": "Search is busy."}}, "Search is busy"), ("<html>", "not a list")]
)
def test_a_failed_search_is_not_an_empty_one(use, wikipedia, reply, message):
    wikipedia.routes["/w/api.php"] = reply
    with pytest.raises(ToolError, match=message):
        use("search", query="Python")


def test_search_prefers_an_engine_that_is_set_up(use, site, settings):
    hit = {"title": "Tides", "url": "https://tides.example/"}
    engine = site(
        {
            "/search": {"results": [hit | {"content": "Ebb & flow"}] * 3},
            "/res/v1/web/search": {"web": {"results": [hit | {"description": "<strong>Ebb</strong> &amp; flow"}]}},
        }
    )
    settings.BRAVE_URL = settings.TAVILY_URL = engine.url
    for name, value in [("SEARXNG_URL", engine.url), ("BRAVE_API_KEY", "b"), ("TAVILY_API_KEY", "t")]:
        setattr(settings, name, value)
        assert use("search", query="tides", limit=1) == [hit | {"text": "Ebb & flow"}]
    searxng, brave, tavily = engine.requests
    assert searxng.query == {"q": "tides", "format": "json"}
    assert (brave.headers["X-Subscription-Token"], tavily.headers["Authorization"]) == ("b", "Bearer t")


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_r6_cancelling_lets_a_request_in_flight_finish(approved, approver, settle, site, engine, method):
    release = Event()
    api = site({"/": lambda _: release.wait(30) and {"order": 7}})
    order = {"id": "a", "tool": "http_request", "args": {"url": api.url, "method": method}}
    run = start_run(approved(order, {"id": "b", "needs": ["a"], "tool": "current_time"}), by=approver)
    eventually(lambda: api.requests)
    (flight,) = engine.drivers[run.pk].flights.out
    cancel_run(run, by=approver)
    assert flight.context.cancelled.wait(30)
    Timer(0.3, release.set).start()  # Time enough for a watchdog to hang up, if one wanted to.
    first, second = (run := settle(run)).steps()
    assert (run.status, first.status, second.status) == ("cancelled", "completed", "cancelled")
    assert first.output["body"] == {"order": 7}


@pytest.mark.parametrize(
    ("code", "status", "sent"),
    [(301, "failed", 1), (302, "unknown", 1), (303, "completed", 1), (307, "completed", 2)],
)
def test_a_redirected_write_does_not_pass_for_done_by_way_of_a_get(approved, finish, site, code, status, sent):
    api = site({"/old": Reply(status=code, headers={"Location": "/new"}), "/new": "OK"})
    post = {"url": f"{api.url}/old", "method": "POST", "body": {"n": 1}}
    (step,) = finish(approved({"id": "a", "tool": "http_request", "args": post, "retries": 1})).steps()
    assert (step.status, [each.method for each in api.requests]) == (status, ["POST"] * sent)
