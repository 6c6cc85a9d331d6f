"""Create a user, or give one a role in a namespace."""

import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from planner_site.management.base import PlannerCommand
from planner_site.presenters.accounts import present_member
from plans import members
from plans.errors import Invalid
from plans.format.previews import storable
from plans.models import Role


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", type=storable)
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--namespace", "-n", default="default", help="Created if it is new.")
        parser.add_argument("--email", default="", help="Where a new user's requests for approval are sent.")

    def handle(self, *args: Any, name: str, role: str, email: str, **options: Any) -> None:
        known = User.objects.filter(username__iexact=name).first()
        password = _ask_password() if sys.stdin.isatty() and not known else ""
        with transaction.atomic():
            namespace = members.ensure_namespace(options["namespace"], by=self.by)
            if known and namespace.memberships.filter(user=known).exists():
                member = members.set_role(namespace, name, role, by=self.by)
            else:
                member = members.add_member(namespace, name, role, by=self.by, password=password, email=email)
        self.report(present_member(member), "{user} is {role} in {namespace}.".format_map)
        if not member.user.has_usable_password():
            self.say(f"To sign in on the pages, set a password: planner changepassword {member.user}")


def _ask_password() -> str:
    password = getpass("Password (empty to set none): ")
    if password and password != getpass("Again: "):
        raise Invalid("The two passwords differ.")
    return password
