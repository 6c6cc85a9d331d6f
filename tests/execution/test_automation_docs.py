"""The examples and tables in the pages on importing, LTP, schedules, webhooks and operations."""

import re

import pytest

from execution.schedules.cron import clean_cron
from execution.webhooks import create_webhook, send_test
from execution.webhooks.filters import FILTERS
from planner_site.operations.metrics import Figures
from plans.importing import import_plan
from plans.review import approve_plan
from tests.live import ROOT


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```$", page(name), re.MULTILINE | re.DOTALL)
    assert found
    return found


def table(name, heading):
    """The words in backticks, cell by cell, of the table whose first column has this heading."""
    rows = re.search(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", page(name), re.MULTILINE)[1]
    return [[re.findall("`(.*?)`", cell) for cell in row.split("|")[1:-1]] for row in rows.splitlines()]


@pytest.mark.parametrize("source", blocks("ltp", "ltp"), ids=lambda source: source[:20])
def test_an_ltp_example_imports_and_gives_what_it_says(source, namespace, approver, finish):
    plan = import_plan(namespace, source, by=approver)
    assert (plan.current.source_format, plan.current.errors) == ("ltp", [])
    if gives := re.search("# Gives: (.*)", source):
        assert finish(approve_plan(plan, 1, by=approver)).output == gives[1]


def test_the_portia_example_becomes_the_steps_in_its_table(namespace, approver):
    version = import_plan(namespace, blocks("importing", "json")[0], by=approver).current
    assert version.errors == []
    assert [[[step["id"]], [step["tool"]]] for step in version.spec["steps"]] == [
        row[:2] for row in table("importing", "Step")
    ]


def test_the_example_crons_are_accepted():
    assert all(clean_cron(row[0][0]) for row in table("schedules", "Cron"))


def test_every_event_type_is_listed():
    listed = {f"{family}.{name}" for (family,), names in table("webhooks", "Family") for name in names}
    assert listed == {name for name in FILTERS if "*" not in name}


def test_every_metric_is_listed(db):
    listed = [name for row in table("operations", "Metric") for name in row[0]]
    assert listed == [family.name for family in Figures({}).collect()]


@pytest.mark.parametrize("code", blocks("webhooks", "python"), ids=["library", "hmac"])
def test_the_receivers_code_takes_our_delivery_and_no_altered_one(code, namespace, member, receiver):
    boss = member("boss", "admin")
    send_test(create_webhook(namespace, receiver.url, by=boss, secret="hush"), by=boss)
    post = receiver.next()
    exec(code, {"secret": "hush", "body": post.body, "headers": post.headers})
    with pytest.raises(Exception, match=r"No matching signature|didn't come from Planner"):
        exec(code, {"secret": "hush", "body": post.body + b" ", "headers": post.headers})
