"""The editor's forms: for a step or group, and for the plan's own fields."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

from django.http import QueryDict

from plans.editor import changes
from plans.editor.changes import Data
from plans.editor.fields import Field
from plans.editor.saving import Edit
from plans.editor.schemas import plan_schema, step_schema
from plans.editor.shapes import Schema
from plans.editor.typed import sent_state
from plans.errors import Conflict, Invalid, NotFound
from plans.format.graph import RESERVED, roots
from plans.format.problems import FormatError, Problem
from plans.format.references import BadReference
from plans.format.spec import parse
from plans.format.tooling import ToolSpec
from plans.models import PlanVersion

_SECTIONS = {
    "When it runs": ("needs", "trigger", "approval", "when", "for_each", "until", "max_iterations", "group"),
    "When it goes wrong": ("on_failure", "retries", "timeout"),
}


class EditorForm(ABC):
    """A part of the version `base`, as controls."""

    def __init__(self, base: PlanVersion) -> None:
        try:
            parse(base.spec)
        except FormatError:
            raise Conflict("This draft doesn't have the shape of a plan yet. Put it right as YAML first.") from None
        self.base = base
        #: Problems that belong to no control.
        self.elsewhere: list[Problem] = []

    def show(self, value: Data, data: QueryDict | None = None) -> None:
        self.root = Field(self.schema(value), value, data, references=False)

    def read(self, data: QueryDict) -> None:
        self.show(sent_state(data), data)
        self.value: Data = self.root.read()

    def reshape(self) -> None:
        """Draw the form anew from what was read, after a control was added, removed or given another shape."""
        self.show(self.value)

    def place(self, problems: list[Problem]) -> None:
        """Put each problem by the control that it is about, unless that one's text couldn't even be read."""
        unread = self.root.faults
        for problem in problems:
            control = self.root.at(problem.field or "") if self.is_about(problem) else self.root
            if control is self.root:
                self.elsewhere.append(problem)
            elif not any(each.name in unread for each in control.walk()):
                control.errors.append(problem.message)

    @abstractmethod
    def initial(self) -> Data: ...

    @abstractmethod
    def schema(self, value: Data) -> Schema: ...

    @abstractmethod
    def edit(self) -> Edit: ...

    @abstractmethod
    def is_about(self, problem: Problem) -> bool: ...


class PlanForm(EditorForm):
    def initial(self) -> Data:
        return {name: value for name, value in self.base.spec.items() if name != "steps"}

    def schema(self, value: Data) -> Schema:
        return plan_schema()

    def edit(self) -> Edit:
        return Edit(
            self.base, _in_order_of(self.base.spec, self.value | {"steps": self.base.spec["steps"]}), self._finish
        )

    def _finish(self, spec: Data) -> None:
        before, after = self.base.spec.get("inputs", {}), self.value.get("inputs", {})
        for old, new in zip(before, after, strict=False):
            if old not in after and new not in before:
                changes.rename_references(spec, f"inputs.{old}", f"inputs.{new}")

    def is_about(self, problem: Problem) -> bool:
        return problem.step is None


class StepForm(EditorForm):
    """The step `name`, or without a name a new one, which starts as `start`."""

    def __init__(
        self, base: PlanVersion, tools: Mapping[str, ToolSpec], name: str = "", start: Data | None = None
    ) -> None:
        super().__init__(base)
        self.tools, self.name = tools, name
        found: tuple[Data, Data] | None = changes.find(base.spec, name) if name else (start or {}, base.spec)
        if found is None:
            raise NotFound(f"Version {base.number} has no step {name}.")
        self.step, self.holder = found
        self.is_group = self.step.get("steps") is not None

    def initial(self) -> Data:
        fields = {name: value for name, value in self.step.items() if name != "steps"}
        group = {"group": str(self.holder["id"])} if "id" in self.holder else {}
        fresh = {} if self.name else {"id": changes.free_id(self.base.spec, "group" if self.is_group else "step")}
        return fresh | fields | group

    def reshape(self) -> None:
        """With another tool, the saved arguments that it doesn't take are left out. Whatever was typed stays."""
        tool, saved = self.tools.get(str(self.value.get("tool"))), self.step.get("args") or {}
        if tool and self.value["tool"] != self.root.value.get("tool"):
            taken, args = tool.parameters.get("properties", {}), saved | self.value.get("args", {})
            self.value["args"] = {name: arg for name, arg in args.items() if name in taken or arg != saved.get(name)}
        super().reshape()

    @property
    def tool(self) -> ToolSpec | None:
        return self.tools.get(str(self.root.value.get("tool")))

    @property
    def sections(self) -> list[tuple[str, list[Field]]]:
        rest = dict(self.root.parts)
        later = [(heading, [rest.pop(key) for key in keys if key in rest]) for heading, keys in _SECTIONS.items()]
        return [("What it does", list(rest.values())), *later]

    @cached_property
    def outside(self) -> list[tuple[Data, Data]]:
        own = {id(self.step), *(id(step) for step, _ in changes.placed(self.step))}
        return [(step, holder) for step, holder in changes.placed(self.base.spec) if id(step) not in own]

    def schema(self, value: Data) -> Schema:
        others = changes.visible_from(self.outside, value.get("group"))
        groups = [str(step["id"]) for step, _ in self.outside if step.get("steps") is not None]
        implied: list[str] = []
        with suppress(BadReference):
            used = set(roots([value.get(name) for name in ("args", "when", "for_each")]))
            implied = [name for name in others if name in used]
        if self.is_group:
            return step_schema(None, None, others, implied, groups, () if self.name else others)
        return step_schema(self.tools, self.tools.get(str(value.get("tool"))), others, implied, groups)

    def edit(self) -> Edit:
        fields = {name: value for name, value in self.value.items() if name not in ("group", "members")}
        fields |= {"steps": self.step["steps"]} if "steps" in self.step else {}
        if not self.name:
            return Edit(self.base, self.base.spec, partial(self._add, fields))
        spec = deepcopy(self.base.spec)
        step, _ = self._find(spec, self.name)
        edited = _in_order_of(step, fields | {"id": step["id"]})
        step.clear()
        step.update(edited)
        return Edit(self.base, spec, self._rename_and_move)

    def removal(self) -> Edit:
        spec = deepcopy(self.base.spec)
        changes.take_out(*self._find(spec, self.name))
        waited_for = changes.needs_of(self.step)
        with suppress(BadReference):
            waited_for = self.base.graph.needs[self.name]
        return Edit(self.base, spec, lambda merged: changes.bypass(merged, self.name, waited_for))

    @property
    def new_id(self) -> str:
        return str(self.value.get("id", "")).strip()

    def is_about(self, problem: Problem) -> bool:
        return problem.step == self.new_id

    def _add(self, fields: Data, spec: Data) -> None:
        step: Data = deepcopy(fields) | {"id": self._unused_id(spec)}
        for name in self.value.get("members", ()):
            member, holder = self._find(spec, str(name))
            changes.take_out(member, holder)
            step["steps"].append(member)
        self._group(spec)["steps"].append(step)

    def _rename_and_move(self, spec: Data) -> None:
        if self.value.get("group") != self.initial().get("group"):
            step, holder = self._find(spec, self.name)
            changes.take_out(step, holder)
            self._group(spec)["steps"].append(step)
        if self.new_id != self.name:
            changes.rename_step(spec, self._find(spec, self.name)[0], self._unused_id(spec))

    def _group(self, spec: Data) -> Data:
        group = self._find(spec, str(self.value["group"]))[0] if "group" in self.value else spec
        if group.get("steps") is None:
            raise Invalid(Problem(f"{group['id']} is not a group.", self.new_id, "group"))
        return group

    def _unused_id(self, spec: Data) -> str:
        """Refused outright, since references to two steps of one id could never be told apart again."""
        if not self.new_id:
            raise Invalid(Problem("Give the step an id.", self.new_id, "id"))
        if self.new_id in RESERVED or changes.find(spec, self.new_id):
            raise Invalid(Problem(f"The id {self.new_id} is taken.", self.new_id, "id"))
        return self.new_id

    def _find(self, spec: Data, name: str) -> tuple[Data, Data]:
        if (found := changes.find(spec, name)) is None:
            raise Conflict(f"The step {name} is no longer there.")
        return found


def _in_order_of(old: Mapping[str, Any], new: Data) -> Data:
    return {name: new[name] for name in old if name in new} | new
