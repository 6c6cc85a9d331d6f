import httpx2
import pytest
from lxml import html

from tests.fakes.identity import Provider
from tests.live import Server

pytestmark = pytest.mark.services  # The provider is an installed app, so these need a server of their own.


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        Provider() as provider,
        Server(tmp_path_factory.mktemp("sso"), PLANNER_OIDC_ROLE="viewer", **provider.env) as running,
    ):
        running.provider = provider
        made = "User.objects.create_superuser('root', 'root@shop.example', 'root')"
        running.planner("shell", "-c", f"from django.contrib.auth.models import User; {made}")
        yield running


def sign_in(server, **claims):
    """Press the provider's button on the way to /runs/, and give the page at which that ends."""
    server.provider.claims = claims
    with httpx2.Client(base_url=server.url, follow_redirects=True, timeout=60) as browser:
        return submit(browser, "/runs/", -1)


def submit(browser, path, number, **typed):
    form = html.fromstring(browser.get(path).text).forms[number]
    return browser.post(form.action, data=dict(form.fields) | typed)


def who(reply):
    found = html.fromstring(reply.text).xpath("//details[@class='menu account']/summary/span[position() > 1]/text()")
    return tuple(found) or None


def test_a_newcomer_gets_the_configured_role_and_keeps_their_account(server):
    first = sign_in(server, sub="1", preferred_username="maya", email="maya@shop.example")
    assert (first.url.path, who(first)) == ("/runs/", ("maya", "viewer"))
    assert who(sign_in(server, sub="1", preferred_username="renamed")) == ("maya", "viewer")


def test_an_existing_account_opens_only_once_its_owner_has_linked_it(server):
    name, role = who(sign_in(server, sub="2", preferred_username="root"))
    assert (name != "root", role) == (True, "viewer")
    claims = {"sub": "4", "email": "ROOT@shop.example", "email_verified": True}
    assert "Sign in with its password" in sign_in(server, **claims).text
    with httpx2.Client(base_url=server.url, follow_redirects=True, timeout=60) as browser:
        submit(browser, "/accounts/login/", 0, login="root", password="root")
        assert "You can sign in as root" in submit(browser, "/accounts/provider/", 0).text
    assert who(sign_in(server, **claims)) == ("root", "admin")


@pytest.mark.parametrize("wrong", [{"aud": "another app"}, {"iss": "another issuer"}, {"exp": 1}])
def test_a_token_that_is_not_for_us_signs_nobody_in(server, wrong):
    reply = sign_in(server, sub="3", preferred_username="eve", **wrong)
    assert (reply.status_code, who(reply), "Single sign-on didn't work" in reply.text) == (401, None, True)
