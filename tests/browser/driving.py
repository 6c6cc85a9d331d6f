"""Chromium, and people for it to be. The tests and the benchmarks share these."""

import shutil
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

PASSWORD = "correct horse battery"
PEOPLE = {"ada": "author", "bob": "approver", "vic": "viewer", "root": "admin"}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
_OFF = [
    # The address bar's popups are pages of their own, which cost each new window a second of CPU.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup",
    # This list replaces Playwright's, so it repeats those that call out or change how a page behaves.
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
    "PaintHolding,SuppressFullscreenFromUnfocusedView",
]
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
# One command and one password hash for everyone: each of either takes about a second.
_ADD_PEOPLE = f"""
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.test import Client
from plans.access import Actor
from plans.models import Namespace
from plans.tokens import create_token

password = make_password({PASSWORD!r})
for name, role in {PEOPLE!r}.items():
    user = User.objects.create(username=name, password=password, is_superuser=name == "root")
    user.memberships.create(namespace=Namespace.objects.get(name="default"), role=role)
    (client := Client()).force_login(user)
    print(name, client.cookies["sessionid"].value, create_token(user, by=Actor(None), can_approve=True))
"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        args = [*_QUIET, f"--disable-features={','.join(_OFF)}"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=args)
        yield browser
        browser.close()


def add_people(server):
    """Give a server the `PEOPLE`, with their `sessions` and `tokens`. Its `api` then acts as root."""
    lines = [line.split() for line in server.planner("shell", "-v0", "-c", _ADD_PEOPLE).stdout.splitlines()]
    server.sessions = {name: session for name, session, _ in lines}
    server.tokens = {name: token for name, _, token in lines}
    server.use_token(server.tokens["root"])


def window(browser, server, name, **options):
    """A page in a browser profile of its own, signed in unless `name` is None."""
    context = browser.new_context(**{"base_url": server.url, "viewport": {"width": 1360, "height": 900}} | options)
    if name:
        context.add_cookies([{"name": "sessionid", "value": server.sessions[name], "url": server.url}])
    return context.new_page()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def violations(page, **options):
    """What axe finds serious or critical on the page as it stands."""
    # Preloading copies imported style sheets into inline ones, which the content security policy refuses.
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False} | options).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return [(each["id"], [node["html"][:200] for node in each["nodes"][:3]]) for each in serious]
