"""Filling in a page's form as a browser would, without the cost of one."""

from django.test import Client
from lxml import html


def signed_in(actor):
    client = Client()
    client.force_login(actor.user)
    return client


def words(response):
    """The text of a page, on one line."""
    return " ".join(html.fromstring(response.content).get_element_by_id("main").text_content().split())


def values(markup):
    """What a browser would send for the form `editor`, untouched."""
    sent = {}
    for control in html.fromstring(markup).get_element_by_id("editor").inputs:
        if control.name and control.value is not None:
            text = control.value.removeprefix("\n") if control.tag == "textarea" else control.value
            sent.setdefault(control.name, []).append(text.replace("\n", "\r\n"))
    return sent


def submit(client, page, do="save", **typed):
    """Send the page's form with some controls changed. `args__url` stands for the control `f.args.url`."""
    sent = values(page.content)
    for name, value in typed.items():
        sent[name if name in sent or name.startswith("f.") else f"f.{name.replace('__', '.')}"] = value
    return client.post(page.wsgi_request.get_full_path(), sent | {"do": do})
