"""Changes to a plan's plain data. Each works in place, and leaves alone whatever it isn't about."""

from collections.abc import Iterator
from typing import Any

from plans.format.references import renamed

type Data = dict[str, Any]
_TEMPLATES = ("args", "when", "for_each", "until", "output")


def placed(holder: Data) -> Iterator[tuple[Data, Data]]:
    """Every step in file order, with the plan or group that holds it."""
    for step in holder.get("steps") or ():
        yield step, holder
        yield from placed(step)


def find(spec: Data, name: str) -> tuple[Data, Data] | None:
    return next(((step, holder) for step, holder in placed(spec) if str(step["id"]) == name), None)


def visible_from(steps: list[tuple[Data, Data]], group: Any) -> list[str]:
    """The ids that a step in this group (None: at the top) may name: those beside it or a group around it."""
    parents = {str(step["id"]): str(holder.get("id", "")) for step, holder in steps}
    around, name = {""}, str(group or "")
    while name not in around:
        around.add(name)
        name = parents.get(name, "")
    return [name for name, parent in parents.items() if parent in around and name not in around]


def needs_of(step: Data) -> list[str]:
    needs = step.get("needs", [])
    return [str(name) for name in (needs if isinstance(needs, list) else [needs])]


def rename_step(spec: Data, step: Data, new: str) -> None:
    """Give a step another id, and bring along all that names it."""
    old, step["id"] = str(step["id"]), new
    if find(spec, old):
        return  # A draft had the id twice, and what names it now means the other step.
    rename_references(spec, old, new)
    for each, _ in placed(spec):
        if old in needs_of(each):
            each["needs"] = [new if name == old else name for name in needs_of(each)]


def rename_references(spec: Data, old: str, new: str) -> None:
    for holder in (spec, *(step for step, _ in placed(spec))):
        holder.update({field: renamed(holder[field], old, new) for field in _TEMPLATES if field in holder})


def take_out(step: Data, holder: Data) -> None:
    holder["steps"] = [each for each in holder["steps"] if each is not step]


def bypass(spec: Data, name: str, waited_for: list[str]) -> None:
    """Have the steps that waited for a removed step wait for what it `waited_for`, so that their order holds."""
    if find(spec, name):
        return
    for each, _ in placed(spec):
        if name in needs_of(each):
            inherited = (need for need in (*needs_of(each), *waited_for) if need not in (name, each["id"]))
            each["needs"] = list(dict.fromkeys(inherited))
            if not each["needs"]:
                del each["needs"]


def free_id(spec: Data, stem: str) -> str:
    taken = {str(step["id"]) for step, _ in placed(spec)}
    return next(name for number in range(1, len(taken) + 2) if (name := f"{stem}_{number}") not in taken)
