"""Make a draft from a YAML, JSON, Portia or LTP file."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_namespace, read_file
from planner_site.management.attending import AttendingCommand
from plans.importers import FORMATS
from plans.importing import import_plan


class Command(AttendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="Or - for stdin.")
        parser.add_argument("--format", choices=FORMATS, help="Recognised if left out.")
        add_namespace(parser)

    def handle(self, *args: Any, file: str, namespace: str, format: str, **options: Any) -> None:
        self.present(import_plan(self.by.namespace(namespace), read_file(file), by=self.by, format=format))
