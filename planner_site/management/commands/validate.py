"""Check a plan file of any format, or a stored plan. Exits with 1 if it has errors."""

import re
import sys
from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_namespace, names_a_file, read_file
from planner_site.management.base import PlannerCommand
from planner_site.presenters.plans import PLANS, present_validity
from planner_site.terminal.plans import show_problems
from plans import review
from plans.importers import FORMATS
from plans.importing import validate_source


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("what", metavar="PLAN|FILE", help="A plan's id, a file, or - for stdin.")
        parser.add_argument("--format", choices=FORMATS, help="Recognised if left out.")
        add_namespace(parser, "The namespace whose tools a file is checked against.")

    def handle(self, *args: Any, what: str, namespace: str, format: str, **options: Any) -> None:
        if names_a_file(what) or not re.fullmatch(r"[0-9a-fA-F-]+", what):
            problems = validate_source(self.by.namespace(namespace), read_file(what), format)
        else:
            plan = self.by.find(PLANS, what)
            problems = review.problems_of(review.version_of(plan).spec, plan.namespace)
        self.report(present_validity(problems), lambda found: show_problems(found["issues"]) or "The plan is valid.")
        if problems:
            sys.exit(1)
