"""A plan as a file."""

from planner_site.presenters.insight import present_diagram
from plans.format.export import to_json, to_yaml
from plans.models import Plan
from plans.review import version_of

EXPORTS = {"yaml": "application/yaml", "json": "application/json", "mermaid": "text/plain"}


def export(plan: Plan, format: str, number: int | None = None) -> str:
    if format == "mermaid":
        return present_diagram(plan, number)
    return (to_json if format == "json" else to_yaml)(version_of(plan, number).spec)
