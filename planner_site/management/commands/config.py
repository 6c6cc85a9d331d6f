"""Show the settings in force, without secrets."""

from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.presenters.configuration import present_configuration
from plans.format.export import to_yaml


class Command(PlannerCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        self.report(present_configuration(for_operator=True), lambda shown: to_yaml(shown).rstrip())
