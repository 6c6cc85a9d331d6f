"""What plans are made from: tools, templates and files."""

from typing import Any, TypedDict

from planner_site.presenters.values import Time, link
from plans.format.tooling import Effect, ToolSpec
from plans.models import PlanTemplate, StoredFile


class ToolData(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]
    returns: dict[str, Any] | None
    effect: str
    untrusted: bool


class TemplateData(TypedDict):
    name: str
    description: str
    goal: str
    inputs: dict[str, Any]
    steps: list[dict[str, Any]]
    example: bool


class FileData(TypedDict):
    id: int
    path: str
    size: int
    content_type: str
    untrusted: bool
    warning: str
    modified_at: Time
    url: str


def present_tool(tool: ToolSpec) -> ToolData:
    return {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "returns": tool.returns,
        "effect": tool.effect.value if isinstance(tool.effect, Effect) else "depends on the arguments",
        "untrusted": tool.untrusted,
    }


def present_template(template: PlanTemplate) -> TemplateData:
    return {
        "name": template.name,
        "description": template.description,
        "goal": template.spec["goal"],
        "inputs": template.spec.get("inputs", {}),
        "steps": template.spec["steps"],
        "example": template.example,
    }


def present_file(file: StoredFile) -> FileData:
    return {
        "id": file.pk,
        "path": file.path,
        "size": file.size,
        "content_type": file.content_type,
        "untrusted": file.untrusted,
        "warning": file.warning,
        "modified_at": file.modified_at.isoformat(),
        "url": link(f"/api/v1/files/{file.pk}/"),
    }
