"""What our commands share."""

import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from django.core.management.base import BaseCommand, CommandParser, OutputWrapper
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError

from planner_site.database import prepare_database
from planner_site.terminal.text import plain
from plans.access import Actor
from plans.errors import Refusal
from plans.format.problems import FormatError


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

    def run_from_argv(self, argv: list[str]) -> None:
        if not self.reports or {"-h", "--help"} & set(argv):
            return super().run_from_argv(argv)
        # What a tool prints, or a program that it starts, must not get into the result.
        try:
            with open(os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding, errors="backslashreplace") as result:
                os.dup2(2, 1)
                self.stdout = OutputWrapper(result)
                return super().run_from_argv(argv)
        except BrokenPipeError:  # `planner list | head`
            sys.exit(141)

    def execute(self, *args: Any, **options: Any) -> None:
        self.json, self.by = options.get("json", False), Actor(None)
        try:
            if self.needs_database:
                prepare_database()
            super().execute(*args, **options)
        except (Refusal, FormatError) as refusal:
            self.fail(Refusal(*refusal.problems))
        except OperationalError as error:
            self.fail(Refusal(f"The database can't be used: {error}"))
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # Another needn't wait for the calls in flight.
            sys.exit(130)

    def report[T](self, data: T, show: Callable[[T], str]) -> None:
        """Print the result: as JSON with `--json`, otherwise as the text that `show` makes of it."""
        indent = 2 if self.stdout.isatty() else None  # Indenting takes Python's slow encoder.
        self.stdout.write(json.dumps(data, indent=indent, cls=DjangoJSONEncoder) if self.json else plain(show(data)))

    def say(self, text: str) -> None:
        """Tell the person something that isn't the result, so it goes to stderr."""
        self.stderr.write(plain(text), style_func=str)

    def ask(self, question: str) -> str | None:
        """A line from the person at the terminal; None if there is nobody."""
        return self.prompt(question) if sys.stdin.isatty() else None

    def prompt(self, question: str) -> str | None:
        """A line of stdin, be it a terminal or a pipe; None at its end."""
        self.stderr.write(f"{plain(question)} ", style_func=str, ending="")
        self.stderr.flush()
        return answer.strip() if (answer := sys.stdin.readline()) else None

    def fail(self, refusal: Refusal) -> NoReturn:
        if self.json:
            self.report({"errors": [problem.as_dict() for problem in refusal.problems]}, str)
        self.stderr.write(plain(str(refusal)))
        sys.exit(1)
