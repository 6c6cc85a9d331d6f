"""Who depends on whom."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

from plans.format.references import paths
from plans.format.spec import PlanSpec, StepSpec

#: Names that a reference can start with besides a step's id.
RESERVED = frozenset({"inputs", "secrets", "item", "index", "previous", "true", "false", "null"})


def templates(step: StepSpec) -> Iterator[tuple[str, Any]]:
    """Each field of a step that may hold references, with its name."""
    for name, value in step.args.items():
        yield f"args.{name}", value
    for name in ("when", "for_each", "until", "output"):
        if (value := getattr(step, name)) is not None:
            yield name, value


def roots(template: Any) -> list[str]:
    return list(dict.fromkeys(path.root for path in paths(template)))


class Graph:
    """A plan's steps by id, each with the steps beside it that it waits for.

    When a step inside a group uses a step outside, it is the group that waits.
    """

    def __init__(self, spec: PlanSpec) -> None:
        self.spec = spec
        self.steps: dict[str, StepSpec] = {}
        self.parent: dict[str, str | None] = {}
        self.needs: dict[str, list[str]] = {}
        self.dependants: dict[str, list[str]] = {}
        #: The names that each step's arguments refer to.
        self.arg_roots: dict[str, list[str]] = {}
        self._add(spec.steps, None)

    def _add(self, steps: Sequence[StepSpec], parent: str | None) -> list[str]:
        """Link one level, and return the names that it uses from further out."""
        beside, outside = {step.id for step in steps}, []
        self.dependants.update((name, []) for name in beside)
        for step in steps:
            self.steps[step.id] = step
            # A draft can use an id twice. Going by the first, no group is ever found inside itself.
            self.parent.setdefault(step.id, parent)
            self.arg_roots[step.id] = roots(step.args)
            used = [*step.needs, *self.arg_roots[step.id], *roots([step.when, step.for_each, step.until, step.output])]
            used += self._add(step.steps, step.id) if step.steps else []
            self.needs[step.id] = [name for name in dict.fromkeys(used) if name in beside]
            outside += [name for name in used if name not in beside]
            for name in self.needs[step.id]:
                self.dependants[name].append(step.id)
        return outside

    @cached_property
    def masked_secrets(self) -> dict[str, str]:
        """Every secret that the plan names, with what is shown in place of its value."""
        used = paths([step.args for step in self.steps.values() if "secrets" in self.arg_roots[step.id]])
        return {str(path.keys[0]): f"[secret {path.keys[0]}]" for path in used if path.root == "secrets"}

    def order(self, steps: Sequence[StepSpec] | None = None) -> list[str]:
        """One level's ids (by default the top one), dependencies first. Raises `graphlib.CycleError`."""
        level = self.spec.steps if steps is None else steps
        return list(TopologicalSorter({step.id: self.needs[step.id] for step in level}).static_order())

    def ancestors(self, name: str) -> Iterator[StepSpec]:
        """The groups around a step, innermost first."""
        while (parent := self.parent[name]) is not None:
            yield self.steps[parent]
            name = parent

    def downstream(self, *names: str) -> set[str]:
        """These steps and all beside them that wait for them, however indirectly."""
        found, fresh = set(names), list(names)
        while fresh:
            for dependant in self.dependants[fresh.pop()]:
                if dependant not in found:
                    found.add(dependant)
                    fresh.append(dependant)
        return found
