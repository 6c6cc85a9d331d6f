"""What differs between two versions of a plan, and how two edits of one version combine."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, Literal

type Spec = Mapping[str, Any]
#: Stands for a field that isn't there, which is not the same as one that is null.
ABSENT: Any = type("Absent", (), {"__repr__": lambda self: "ABSENT"})()
_CONTEXT, _LINE = 2, 72
#: Aligning is quadratic at worst, so longer values are shown as replaced whole.
_MOST_ALIGNED_LINES = 1_000


def same(one: Any, other: Any) -> bool:
    """Equal as JSON, where `1`, `1.0` and `true` are three values."""
    if one is ABSENT or other is ABSENT:
        return one is other
    return one == other and json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def shown(value: Any, *, quoted: bool = False) -> str:
    if value is ABSENT:
        return ""
    if isinstance(value, str) and value.strip() and not quoted:
        return value
    return _folded(value, "")


def _folded(value: Any, indent: str) -> str:
    """JSON in which whatever fits on a line stays on one."""
    short, inner = json.dumps(value, ensure_ascii=False), f"{indent}  "
    if len(short) <= _LINE or not isinstance(value, dict | list):
        return short
    if isinstance(value, list):
        parts = [_folded(each, inner) for each in value]
    else:
        parts = [f"{json.dumps(key, ensure_ascii=False)}: {_folded(each, inner)}" for key, each in value.items()]
    return f"{short[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{short[-1]}"


@dataclass(frozen=True)
class Change:
    field: str
    before: Any
    after: Any

    @property
    def lines(self) -> list[tuple[str, str]]:
        """(`same`, `removed`, `added` or `gap`, text), with long unchanged stretches left out."""
        # Unquoted, a change from 5 to "5", or of a line ending alone, would look like none.
        quoted = shown(self.before).splitlines() == shown(self.after).splitlines()
        old, new = (shown(value, quoted=quoted).splitlines() for value in (self.before, self.after))
        if not old or not new or max(len(old), len(new)) > _MOST_ALIGNED_LINES:
            return [("removed", line) for line in old] + [("added", line) for line in new]
        lines: list[tuple[str, str]] = []
        for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
            lines += [("gap", "…")] if lines or hunk[0][1] else []
            for kind, old_from, old_to, new_from, new_to in hunk:
                lines += [("same" if kind == "equal" else "removed", line) for line in old[old_from:old_to]]
                lines += [("added", line) for line in new[new_from:new_to] if kind != "equal"]
        return lines


@dataclass(frozen=True)
class StepChange:
    id: str
    kind: Literal["added", "removed", "changed"]
    changes: list[Change]


@dataclass(frozen=True)
class Diff:
    plan: list[Change]
    steps: list[StepChange]
    unchanged: int
    #: The steps that both have stand in another order, which decides the output of a plan that names none.
    reordered: bool

    def __bool__(self) -> bool:
        return bool(self.plan or self.steps or self.reordered)

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(step.kind for step in self.steps))


def diff(before: Spec, after: Spec) -> Diff:
    """Compare two plans, step by step and field by field."""
    old, new = (_by_id(list(_flat(spec.get("steps"), ABSENT))) for spec in (before, after))
    steps = []
    for key in _interleaved(list(new), list(old)):
        if changes := _changes(old.get(key, {}), new.get(key, {}), "args", "id"):
            steps.append(
                StepChange(key[0], "added" if key not in old else "changed" if key in new else "removed", changes)
            )
        elif (key in old) != (key in new):
            steps.append(StepChange(key[0], "added" if key in new else "removed", []))
    kept = [key for key in old if key in new]
    return Diff(
        plan=_changes(before, after, "inputs", "steps"),
        steps=steps,
        unchanged=len(kept) - sum(step.kind == "changed" for step in steps),
        reordered=kept != [key for key in new if key in old],
    )


def _flat(steps: Any, group: Any) -> Iterator[dict[str, Any]]:
    for step in _steps(steps):
        yield {name: value for name, value in step.items() if name != "steps"} | {"group": group}
        yield from _flat(step.get("steps"), step.get("id"))


def _steps(steps: Any) -> list[dict[str, Any]]:
    return [step for step in steps if isinstance(step, dict)] if isinstance(steps, list) else []


def _by_id(steps: Sequence[dict[str, Any]]) -> dict[tuple[str, int], dict[str, Any]]:
    """A draft may hold an id twice, so the key also counts."""
    seen: Counter[str] = Counter()
    keyed = {}
    for step in steps:
        name = str(step.get("id", ""))
        seen[name] += 1
        keyed[name, seen[name]] = step
    return keyed


def _changes(before: Spec, after: Spec, spread: str, ignored: str) -> list[Change]:
    def fields(spec: Spec) -> dict[str, Any]:
        found = {}
        for name, value in spec.items():
            if name == spread and isinstance(value, dict):
                found.update({f"{name}.{key}": each for key, each in value.items()})
            elif name != ignored:
                found[name] = value
        return found

    old, new = fields(before), fields(after)
    pairs = (Change(name, old.get(name, ABSENT), new.get(name, ABSENT)) for name in new | old)
    return [change for change in pairs if not same(change.before, change.after)]


def _interleaved(main: list[Any], other: list[Any]) -> list[Any]:
    """`main`, with what only `other` has placed after the item that it follows there."""
    known, last = set(main), None
    following: dict[Any, list[Any]] = {}
    for key in other:
        if key in known:
            last = key
        else:
            following.setdefault(last, []).append(key)
    return [*following.get(None, []), *(each for key in main for each in (key, *following.get(key, [])))]


@dataclass(frozen=True)
class Clash:
    """One place that both edits changed, each in its own way."""

    step: str | None
    field: str
    mine: Any
    theirs: Any

    @property
    def sides(self) -> list[str | None]:
        """Theirs and mine as text; None where it was removed."""
        quoted = shown(self.mine) == shown(self.theirs)
        return [None if value is ABSENT else shown(value, quoted=quoted) for value in (self.theirs, self.mine)]


@dataclass
class Merge:
    #: Both edits. Where they clash it holds mine.
    spec: dict[str, Any] = field(default_factory=dict)
    clashes: list[Clash] = field(default_factory=list)


def merge(base: Spec, mine: Spec, theirs: Spec) -> Merge:
    """Combine two edits of `base`."""
    clashes: list[Clash] = []

    def value(base: Any, mine: Any, theirs: Any, step: str | None, path: tuple[str, ...]) -> Any:
        if same(mine, base) or same(mine, theirs):
            return theirs
        if same(theirs, base):
            return mine
        # Two new steps that happen to share an id are not two edits of one step.
        if isinstance(mine, dict) and isinstance(theirs, dict) and (path or base is not ABSENT):
            base = base if isinstance(base, dict) else {}
            merged = {name: value(*_sides(name, base, mine, theirs), step, (*path, name)) for name in theirs | mine}
            return {name: each for name, each in merged.items() if each is not ABSENT}
        if path == ("steps",) and isinstance(mine, list) and isinstance(theirs, list):
            return steps(*(_by_id(_steps(side)) for side in (base, mine, theirs)))
        clashes.append(Clash(step, ".".join(path), mine, theirs))
        return mine

    def steps(base: dict[Any, Any], mine: dict[Any, Any], theirs: dict[Any, Any]) -> list[Any]:
        i_reordered = [key for key in base if key in mine] != [key for key in mine if key in base]
        order = _interleaved(list(mine), list(theirs)) if i_reordered else _interleaved(list(theirs), list(mine))
        merged = (value(*_sides(key, base, mine, theirs), key[0], ()) for key in order)
        return [step for step in merged if step is not ABSENT]

    return Merge(value(dict(base), dict(mine), dict(theirs), None, ()), clashes)


def _sides(key: Any, base: dict[Any, Any], mine: dict[Any, Any], theirs: dict[Any, Any]) -> tuple[Any, Any, Any]:
    return base.get(key, ABSENT), mine.get(key, ABSENT), theirs.get(key, ABSENT)
