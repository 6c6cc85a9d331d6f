"""What the reference picker offers."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from plans.editor import changes
from plans.editor.changes import Data
from plans.editor.forms import EditorForm, StepForm
from plans.editor.shapes import shapes
from plans.format.references import BadReference
from plans.format.tooling import ToolSpec

_PLAIN_KEY = re.compile(r"[\w-]+")
_LOOP = {
    "item": "The current value of a for-each loop",
    "index": "The number of the current item or round, from 0",
    "previous": "The output of the round before",
}


def suggestions(form: EditorForm, tools: Mapping[str, ToolSpec]) -> list[tuple[str, str]]:
    """Each reference that can have a value in this form, with a hint of what it is."""
    spec = form.base.spec
    inputs = [
        (f"inputs.{name}", str(schema.get("description") or "An input of the run"))
        for name, schema in spec.get("inputs", {}).items()
    ]
    if not isinstance(form, StepForm):
        return [each for step in spec["steps"] for each in _outputs(step, tools)] + inputs
    names = set(changes.visible_from(form.outside, form.root.value.get("group")))
    with suppress(BadReference, KeyError):  # A broken draft has no graph, and a new step isn't in it.
        graph = form.base.graph
        names -= graph.downstream(form.name, *(group.id for group in graph.ancestors(form.name)))
    steps = [step for step, _ in form.outside if str(step["id"]) in names] + (form.step.get("steps") or [])
    secrets = form.base.plan.namespace.secrets.values_list("name", flat=True)
    return [
        *(each for step in steps for each in _outputs(step, tools)),
        *inputs,
        *((f"secrets.{name}", "A secret: sent, but never shown") for name in secrets),
        *_LOOP.items(),
    ]


def _outputs(step: Data, tools: Mapping[str, ToolSpec]) -> Iterator[tuple[str, str]]:
    name, tool = str(step["id"]), tools.get(step.get("tool") or "")
    yield name, str(step.get("description") or step.get("tool") or "A group")[:80]
    # A step that asks a model for structured output names the shape itself.
    schema = step.get("args", {}).get("schema") or (tool and tool.returns)
    if isinstance(schema, dict):
        yield from _inside(name + "[0]" * (step.get("for_each") is not None), schema, schema, 2)


def _inside(path: str, schema: Any, root: Data, levels: int) -> Iterator[tuple[str, str]]:
    shape = shapes(schema, root)[0]
    if levels and shape.kind == "list":
        yield from _inside(f"{path}[0]", shape.schema.get("items"), root, levels - 1)
    for key, inner in shape.properties.items() if levels else ():
        if _PLAIN_KEY.fullmatch(key):
            kinds = shapes(inner, root)
            yield f"{path}.{key}", kinds[0].label if len(kinds) < 3 else ""
            yield from _inside(f"{path}.{key}", inner, root, levels - 1)
