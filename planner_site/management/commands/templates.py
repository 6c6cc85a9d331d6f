"""List the templates that a plan can start from."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_namespace
from planner_site.management.base import PlannerCommand
from planner_site.presenters.library import present_template
from planner_site.terminal.text import table
from plans.templating import templates_for


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_namespace(parser)

    def handle(self, *args: Any, namespace: str, **options: Any) -> None:
        found = [present_template(each) for each in templates_for(self.by.namespace(namespace))]
        rows = [(each["name"], len(each["steps"]), ", ".join(each["inputs"]), each["description"]) for each in found]
        self.report(found, lambda _: table(["name", "steps", "inputs", "description"], rows))
