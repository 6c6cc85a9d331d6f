"""The manual's examples run, and its links lead somewhere."""

import json
import re

import pytest
import yaml

from plans.review import approve_plan, create_plan, problems_of
from tests.live import ROOT

PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
PLANS = [
    pytest.param(block, id=f"{path.stem}-{place}")
    for path, text in PAGES.items()
    for place, block in enumerate(re.findall(r"```yaml\n(goal:.*?)```", text, re.DOTALL))
]


@pytest.mark.parametrize("block", [each for each in PLANS if "# Gives: " not in each.values[0]])
def test_an_example_plan_is_valid(block, namespace):
    assert problems_of(yaml.safe_load(block), namespace) == []


@pytest.mark.parametrize("block", [each for each in PLANS if "# Gives: " in each.values[0]])
def test_an_example_plan_gives_what_it_says(block, namespace, approver, finish):
    run = finish(approve_plan(create_plan(namespace, yaml.safe_load(block), by=approver), 1, by=approver))
    assert (run.status, run.output) == ("completed", json.loads(block.partition("# Gives: ")[2]))


def anchors(text):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)}


def test_links_lead_to_pages_and_headings():
    broken = []
    for path, text in PAGES.items():
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            target = (path.parent / name).resolve() if name else path
            if not target.exists() or (anchor and anchor not in anchors(PAGES[target])):
                broken.append(f"{path.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [
        path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name})" not in PAGES[ROOT / "README.md"]
    ] == []


def test_every_setting_is_documented():
    names = set(re.findall(r'env\.\w+\("([A-Z_]+)"', (ROOT / "planner_site/settings.py").read_text()))
    assert sorted(names - set(re.findall(r"[A-Z_]+", "\n".join(PAGES.values())))) == []
