"""Print a new API token for a user."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.base import PlannerCommand
from plans.members import user_named
from plans.tokens import create_token


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="The user.")
        parser.add_argument("--can-approve", action="store_true", help="Let the token approve plans and gates.")
        parser.add_argument("--label", default="", help="What the token is for.")

    def handle(self, *args: Any, **options: Any) -> None:
        user = user_named(options["name"])
        secret = create_token(user, by=self.by, can_approve=options["can_approve"], label=options["label"])
        self.report({"token": secret}, "{token}".format_map)
