import logging
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

import pytest
from django.conf import settings
from django.db import connection

from plans import secrets
from plans.models import Secret
from plans.tools import ToolError
from plans.tools.registry import installed
from tests.fakes.web import Reply

VALUE = 'sk/9f+Q"z é?>>-tail'


@pytest.fixture
def secret(namespace):
    return lambda value=VALUE, **ties: Secret.objects.create(namespace=namespace, name="key", value=value, **ties)


@pytest.mark.parametrize(
    ("ties", "tool", "args", "allowed"),
    [
        ({"hosts": "api.shop.example"}, "http_request", {"url": "https://API.shop.example:8443/a"}, True),
        ({"hosts": "*.shop.example"}, "http_request", {"url": "https://api.shop.example/a"}, True),
        ({"hosts": "*.shop.example"}, "http_request", {"url": "https://evilshop.example/a"}, False),
        ({"hosts": "shop.example:8443"}, "http_request", {"url": "https://shop.example/"}, False),
        ({"hosts": "shop.example"}, "http_request", {"url": "https://shop.example@evil.example/"}, False),
        ({"hosts": "shop.example"}, "http_request", {"url": "{{ secrets.key }}"}, False),
        ({"hosts": "shop.example"}, "write_file", {"path": "a", "content": "https://shop.example"}, False),
        ({"hosts": "shop.example"}, "send_email", {"to": "al@shop.example"}, False),
        ({"hosts": "shop.example", "tools": "fetch_url"}, "http_request", {"url": "https://shop.example"}, False),
        ({"tools": "sql\nrun_command"}, "sql", {"database": "main"}, True),
        ({"tools": "llm"}, "llm", {"task": "x"}, False),
        ({"tools": "write_file"}, "write_file", {"path": "a", "content": "x"}, False),
        ({"tools": "execute_code"}, "execute_code", {"code": "x[::-1]"}, False),
        ({"tools": "set_value"}, "set_value", {"key": "a", "value": "x"}, False),
        ({}, "http_request", {"url": "https://shop.example"}, False),
    ],
)
def test_a_secret_goes_only_where_it_is_tied(namespace, secret, ties, tool, args, allowed):
    secret(**ties)
    if allowed:
        assert secrets.reveal(namespace.pk, ["key"], installed()[tool], args) == {"key": VALUE}
    else:
        with pytest.raises(ToolError, match="The secret key"):
            secrets.reveal(namespace.pk, ["key"], installed()[tool], args)


def test_review_reports_a_missing_or_misdirected_secret(reviewed, secret):
    header = {"Authorization": "Bearer {{ secrets.key }}"}
    assert "no secret key" in reviewed("http_request", url="https://shop.example", headers=header)
    secret(hosts="shop.example")
    assert "not to evil.example" in reviewed("http_request", url="https://evil.example", headers=header)
    assert reviewed("http_request", url="{{ inputs.x }}", headers=header) == ""


def test_a_secret_is_sent_and_then_found_nowhere(approved, finish, site, secret, caplog, model):
    caplog.set_level(logging.DEBUG)
    # Long enough to be stored as a file, and to have an error's text cut in the middle of the secret.
    routes = {
        "/echo": lambda r: {"seen": r.query, "basic": b64encode(f"me:{r.query['k']}".encode()).decode()},
        "/long": lambda r: f"{r.query['k']} {'.' * 200_000}",
        "/fail": lambda r: Reply(f"{'.' * 480} {r.query['k']}", 401),
        "/away": lambda r: Reply(status=302, headers={"Location": f"ftp://files.example/{quote(r.query['k'])}"}),
    }
    api = site(routes)
    secret("51d0c7aa 51d0c7aa/51d0c7aa", hosts=api.host)
    calls = [
        {"id": path[1:], "tool": "http_request", "args": {"url": api.url + path + "?k={{ secrets.key }}"}}
        for path in routes
    ]
    save = {"id": "save", "tool": "write_file", "args": {"path": "a", "content": "{{ echo }}"}}
    model.say("Nothing much.")
    run = finish(approved(*calls, save, {"id": "read", "tool": "llm", "args": {"task": "Read", "data": "{{ echo }}"}}))
    echo, _, fail, away, _, read = run.steps()
    assert {each.query["k"] for each in api.requests} == {"51d0c7aa 51d0c7aa/51d0c7aa"}
    assert (echo.output["body"]["seen"], read.status) == ({"k": "[secret key]"}, "completed")
    assert all("[secret key]" in text for text in (echo.output["body"]["basic"], fail.error, away.error))
    stored = [path.read_text() for path in Path(settings.MEDIA_ROOT).glob(f"*/{run.pk}/*")]
    assert len(stored) == 2
    assert "51d0c7aa" not in str([caplog.text, stored, model.requests])
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            assert "51d0c7aa" not in str(cursor.fetchall()), table


@pytest.mark.parametrize(("value", "shown"), [("tok-51d0c7aa-99", "[secret key]"), ("2027", "2027")])
def test_a_plan_that_never_names_a_distinctive_secret_cannot_read_it_back(approved, finish, site, secret, value, shown):
    secret(value, hosts="shop.example")
    log = site({"/": f"Last call: {value}"})
    assert finish(approved({"id": "a", "tool": "fetch_url", "args": {"url": log.url}})).output == f"Last call: {shown}"


def test_a_whole_url_can_be_the_secret(approved, finish, site, secret):
    chat = site({"/hook/51d0c7aa": "ok"})
    secret(f"{chat.url}/hook/51d0c7aa", hosts=chat.host)
    run = finish(approved({"id": "a", "tool": "http_request", "args": {"url": "{{ secrets.key }}", "method": "POST"}}))
    assert (run.status, len(chat.requests)) == ("completed", 1)


def test_a_secret_in_the_query_does_not_follow_a_redirect(use, site, secret):
    other = site({"/": "there"})
    first = site({"/": lambda r: Reply(status=301, headers={"Location": f"{other.url}/?k={quote(r.query['k'])}"})})
    secret(hosts=first.host)
    with pytest.raises(ToolError, match="not for another host"):
        use("http_request", url=first.url, params={"k": VALUE})
    assert other.requests == []
