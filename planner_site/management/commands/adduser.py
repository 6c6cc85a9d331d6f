"""Create a user, or change one's role."""

import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.presenters.accounts import present_member
from plans.errors import Invalid
from plans.members import add_user
from plans.models import Role


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--namespace", "-n", default="default", help="Created if it is new.")
        parser.add_argument("--email", default="", help="Where requests for approval are sent.")

    def handle(self, *args: Any, **options: Any) -> None:
        password = None
        if sys.stdin.isatty():
            password = getpass("Password (empty to set none): ")
            if password and password != getpass("Again: "):
                raise Invalid("The two passwords differ.")
        member = add_user(
            options["name"],
            options["role"],
            options["namespace"],
            by=self.by,
            password=password,
            email=options["email"],
        )
        self.report(present_member(member), "{user} is {role} in {namespace}.".format_map)
        if not member.user.has_usable_password():
            self.say(f"To sign in on the pages, set a password: planner changepassword {member.user}")
