"""Schemathesis hooks that keep the server under test from calling anything but the test's own receiver."""

import os

import schemathesis

PINNED = {"url": os.environ["RECEIVER"], "template": "split-a-bill"}


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict):
        case.body = case.body | {
            name: value for name, value in PINNED.items() if isinstance(case.body.get(name), str | int | float)
        }
