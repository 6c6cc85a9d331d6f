"""A version as a reviewer reads it: each step with what it touches, and the sum of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from plans.format.footprint import StepFootprint, footprint
from plans.format.graph import Graph
from plans.format.problems import FormatError, Problem
from plans.format.references import BadReference
from plans.format.spec import PlanSpec, StepSpec, parse
from plans.format.tooling import ANY, ASKING_TOOLS, Effect, Reach, ToolSpec
from plans.models import PlanVersion


@dataclass
class Row:
    step: StepSpec
    depth: int
    group: str
    #: It, or a group around it, is a loop.
    repeats: bool
    tool: ToolSpec | None
    footprint: StepFootprint
    needs: list[str]
    waived: bool
    line: int | None
    problems: list[Problem] = field(default_factory=list)
    comments: list[Any] = field(default_factory=list)
    estimate: Any = None
    #: `added` or `changed` since the last approval.
    change: str = ""

    @property
    def targets(self) -> list[str]:
        """Where it acts."""
        reach = sorted(each for each in self.footprint.reach if each.kind != "secret")
        return [f"any {kind}" if name == ANY else name for kind, name in reach]

    @property
    def args(self) -> list[tuple[str, Any, bool]]:
        """Each argument's name, its value, and whether that may come from untrusted output."""
        return [(name, value, name in self.footprint.untrusted_args) for name, value in self.step.args.items()]

    @property
    def waivable(self) -> bool:
        return not self.step.approval and not self.footprint.effect.repeatable

    @property
    def destructive(self) -> bool:
        return self.footprint.effect is Effect.DESTRUCTIVE


def drawable(version: PlanVersion) -> Graph | None:
    try:
        return version.graph
    except FormatError, BadReference:
        return None


class Outline:
    """Works for any draft. Where it is too broken to tell what it touches, `footprint` is None.

    `problems` are the version's as of now, if it has been checked.
    """

    def __init__(
        self, version: PlanVersion, tools: Mapping[str, ToolSpec], problems: Sequence[Problem] | None = None
    ) -> None:
        self.version, self.tools, self.problems = version, tools, problems
        self.graph = drawable(version)
        self.footprint = self._footprint()
        self.rows: list[Row] = []
        try:
            self.spec: PlanSpec | None = self.graph.spec if self.graph else parse(version.spec)
        except FormatError:
            self.spec = None
        self._add(self.spec.steps if self.spec else (), 0, "", False)
        self.by_id = {row.step.id: row for row in reversed(self.rows)}
        for problem in problems or ():
            if problem.step in self.by_id:
                self.by_id[problem.step].problems.append(problem)

    def _footprint(self) -> dict[str, StepFootprint] | None:
        try:
            return footprint(self.graph, self.tools) if self.graph else None
        except Exception:
            if self.problems or self.problems is None:
                return None  # A cycle, or a tool's own code meeting arguments that it never takes.
            raise

    def _add(self, steps: Sequence[StepSpec], depth: int, group: str, looping: bool) -> None:
        for step in steps:
            repeats = looping or step.for_each is not None or step.until is not None
            self.rows.append(
                Row(
                    step=step,
                    depth=depth,
                    group=group,
                    repeats=repeats,
                    tool=self.tools.get(step.tool or ""),
                    footprint=(self.footprint or {}).get(step.id) or StepFootprint(),
                    needs=list(dict.fromkeys([*(self.graph.needs[step.id] if self.graph else ()), *step.needs])),
                    waived=step.id in self.version.waivers,
                    line=self.version.source_lines.get(step.id),
                )
            )
            self._add(step.steps or (), depth + 1, step.id, repeats)

    @property
    def inputs(self) -> list[tuple[str, Any]]:
        # Not `.items` in the template, which would find an input of that name first.
        return list(self.spec.inputs.items()) if self.spec else []

    @property
    def writes(self) -> list[Row]:
        return [row for row in self.rows if row.footprint.writes]

    @property
    def keeps_files(self) -> bool:
        return any(row.footprint.effect is not Effect.READ and not row.footprint.writes for row in self.rows)

    @property
    def loops(self) -> bool:
        return any(row.repeats for row in self.rows)

    @property
    def unknown_tools(self) -> bool:
        return any(row.tool is None and row.step.steps is None for row in self.rows)

    @property
    def gates(self) -> list[Row]:
        return [row for row in self.rows if row.footprint.gate and not row.waived]

    @property
    def waivable(self) -> list[Row]:
        return [row for row in self.rows if row.waivable]

    @property
    def asks(self) -> list[Row]:
        return [row for row in self.rows if row.step.tool in ASKING_TOOLS]

    @property
    def reach(self) -> list[Reach]:
        """What only the run will tell comes first, as it deserves the closest look; files come last."""
        found = {each for row in self.rows for each in row.footprint.reach}
        return sorted(found, key=lambda each: (each.kind == "file", each.name != ANY, each))

    @property
    def invalid(self) -> list[str]:
        return [row.step.id for row in self.rows if row.problems]

    @property
    def replans_by_itself(self) -> bool:
        return any(row.step.on_failure == "replan" or row.step.tool == "replan" for row in self.rows)


@dataclass
class Shift:
    """What a version would do that another wouldn't."""

    reach: list[Reach]
    writes: list[Row]
    #: Steps of both that have lost their gate.
    ungated: list[Row]

    @property
    def steps(self) -> list[tuple[str, list[Row]]]:
        return [("New or redirected writes", self.writes), ("No longer gated", self.ungated)]

    @property
    def widens(self) -> bool:
        return bool(self.reach or self.writes or self.ungated)


def shift(before: PlanVersion, new: Outline) -> Shift | None:
    """None if it can't be told what either touches."""
    old = Outline(before, new.tools)
    if old.footprint is None or new.footprint is None or old.unknown_tools or new.unknown_tools:
        return None
    reached, was = set(old.reach), old.footprint

    def writing(mine: StepFootprint) -> object:
        return mine.writes, mine.effect, mine.reach

    return Shift(
        reach=[each for each in new.reach if each not in reached],
        writes=[row for row in new.writes if writing(row.footprint) != writing(was.get(row.step.id, StepFootprint()))],
        ungated=[row for row in new.rows if row.step.id in was and was[row.step.id].gate and not row.footprint.gate],
    )
