"""What our commands share."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any, TypeVar

from django.core.management.base import BaseCommand, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError

from planner_site.database import prepare_database
from planner_site.terminal.text import plain
from plans.access import Actor
from plans.errors import Refusal

T = TypeVar("T")


class PlannerCommand(BaseCommand):
    """A command that acts as the operator. The docstring of its module is its help.

    Subclasses write `handle`, call `report` once with their result, and raise a `Refusal` to fail with a message.
    """

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color",
    }  # fmt: skip
    #: Create or migrate the database before `handle`.
    needs_database = True
    #: Take `--json`.
    reports = True

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        self.help = self.help or sys.modules[type(self).__module__].__doc__ or ""
        parser = super().create_parser(prog_name, subcommand.replace("_", "-"), **kwargs)
        if self.reports:
            parser.add_argument("--json", action="store_true", help="Print the result as JSON and nothing else.")
        return parser

    def execute(self, *args: Any, **options: Any) -> None:
        self.json, self.by = options.get("json", False), Actor(None)
        try:
            if self.needs_database:
                prepare_database()
            super().execute(*args, **options)
        except Refusal as refusal:
            self.fail(refusal)
        except OperationalError as error:
            self.fail(Refusal(f"The database can't be used: {error}"))
        except KeyboardInterrupt:
            sys.exit(130)

    def report(self, data: T, show: Callable[[T], str]) -> None:
        """Print the result: as JSON with `--json`, otherwise as the text that `show` makes of it."""
        self.stdout.write(json.dumps(data, indent=2, cls=DjangoJSONEncoder) if self.json else plain(show(data)))

    def say(self, text: str) -> None:
        """Tell the person something that isn't the result, so it goes to stderr."""
        self.stderr.write(plain(text), style_func=str)

    def fail(self, refusal: Refusal) -> None:
        if self.json:
            self.report({"errors": [problem.as_dict() for problem in refusal.problems]}, str)
        self.stderr.write(plain(str(refusal)))
        sys.exit(1)


def add_namespace(parser: ArgumentParser, help: str = "The namespace, if not `default`.") -> None:
    parser.add_argument("--namespace", "-n", help=help)
