"""The set-up link, signing in, and the settings behind HTTPS."""

import pytest
from django.contrib.auth.models import User
from django.core.cache import cache
from django.test import Client

from planner_site.accounts import setup_link
from tests.forms import signed_in
from tests.live import Server

GOOD = "correct horse battery"


@pytest.fixture(autouse=True)
def _forget_failures():
    cache.clear()


def sign_in(client, name, password, path="/accounts/login/", **options):
    return client.post(path, {"login": name, "password": password}, **options)


def test_the_set_up_link_makes_one_admin_once(client, namespace):
    link, form = setup_link(""), {"username": "root", "password1": GOOD, "password2": GOOD}
    assert client.post("/accounts/setup/wrong/", form).status_code == 404
    assert "too common" in client.post(link, form | {"password1": "password", "password2": "password"}).text
    assert (client.get(link).status_code, User.objects.count()) == (200, 0)
    assert "What do you want done?" in client.post(link, form, follow=True).text
    assert client.get("/admin/auth/user/").status_code == 200
    assert Client().post(link, form | {"username": "late"}).status_code == 404
    assert (setup_link(""), User.objects.count()) == (None, 1)


def test_five_wrong_passwords_lock_that_account_however_it_is_reached(client, member):
    member("ada", "admin"), member("bob", "viewer")
    for port in range(5):
        tried = sign_in(client, "Ada", "wrong", REMOTE_ADDR=f"127.0.0.{port + 2}", HTTP_HOST=f"localhost:{port + 1}")
        assert "don&#x27;t match" in tried.text
    assert "Too many failed attempts" in sign_in(client, "ada", "ada").text
    assert client.post("/admin/login/", {"username": "ada", "password": "ada"}).url.startswith("/accounts/login/")
    assert client.get("/").status_code == 302
    assert sign_in(client, "bob", "bob").url == "/"


def test_nobody_signs_up_or_is_sent_on_to_another_site(client, member):
    client.post("/accounts/signup/", {"username": "eve", "password1": GOOD, "password2": GOOD})
    assert not User.objects.exists()
    member("ada", "author")
    assert sign_in(client, "ada", "ada", "/accounts/login/?next=https://elsewhere.example/").url == "/"


def test_changing_a_password_signs_other_browsers_out(member):
    ada = member("ada", "author")
    here, there = signed_in(ada), signed_in(ada)
    here.post("/accounts/password/change/", {"oldpassword": "ada", "password1": GOOD, "password2": GOOD})
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)
    here.get("/accounts/logout/")
    assert here.get("/").status_code == 200
    here.post("/accounts/logout/")
    assert here.get("/").status_code == 302


def test_pages_carry_a_strict_policy_and_forms_need_their_token(member):
    client = Client(enforce_csrf_checks=True)
    client.force_login(member("ada", "author").user)
    policy = client.get("/")["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
    assert client.post("/tokens/").status_code == 403


def test_an_https_address_passes_djangos_deployment_check(tmp_path):
    server = Server(tmp_path, PLANNER_URL="https://planner.example")
    assert "no issues" in server.planner("check", "--deploy", "--fail-level", "WARNING").stdout
