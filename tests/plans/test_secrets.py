import json
import logging
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest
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
    "spelling",
    [VALUE, quote(VALUE), quote(VALUE, safe="").lower(), quote_plus(VALUE), json.dumps(VALUE), VALUE.encode().hex(),
     urlsafe_b64encode(VALUE.encode()).decode(), *(b64encode(f"{u}:{VALUE}!".encode()).decode() for u in ("a", "al", "ada"))],
)  # fmt: skip
def test_every_spelling_is_hidden(spelling):
    ((key, (value, number)),) = secrets.hide({spelling: [f"<{spelling}>", 5]}, {"key": VALUE}).items()
    assert ("[secret key]" in key, "[secret key]" in value, number) == (True, True, 5)
    assert len(key.replace("[secret key]", "")) < 12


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


def test_a_secret_is_sent_and_then_found_nowhere(approved, finish, site, secret, caplog):
    caplog.set_level(logging.DEBUG)
    api = site({"/echo": lambda r: {"seen": r.query}, "/fail": lambda r: Reply(f"Bad key {r.query['k']}", 401)})
    secret("tok-51d0c7aa", hosts=api.host)
    calls = [
        {"id": p, "tool": "http_request", "args": {"url": f"{api.url}/{p}?k={{{{ secrets.key }}}}"}}
        for p in ("echo", "fail")
    ]
    echo, fail = finish(approved(*calls)).steps()
    assert {each.query["k"] for each in api.requests} == {"tok-51d0c7aa"}
    assert (echo.output["body"], "Bad key [secret key]" in fail.error) == ({"seen": {"k": "[secret key]"}}, True)
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            assert "51d0c7aa" not in str(cursor.fetchall()), table
    assert "51d0c7aa" not in caplog.text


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
