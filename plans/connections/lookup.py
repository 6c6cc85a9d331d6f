"""Finding a registered database or command by the name that a plan gives."""

from collections.abc import Iterator, Mapping

from plans.format.problems import suggestion
from plans.format.references import paths
from plans.format.tooling import Args
from plans.models.connections import Connection
from plans.tools import ToolContext, ToolError


def registered[C: Connection](model: type[C], namespace_id: int) -> dict[str, C]:
    return {row.name: row for row in model._default_manager.filter(namespace_id=namespace_id)}


def find[C: Connection](model: type[C], name: str, context: ToolContext) -> C:
    """Read afresh for each call, so that taking a right away also holds for runs under way."""
    known = registered(model, context.namespace_id)
    if name not in known:
        raise ToolError(_missing(str(model._meta.verbose_name), name, known), permanent=True)
    return known[name]


def name_check(argument: str, args: Args, known: Mapping[str, Connection]) -> Iterator[tuple[str, str]]:
    name = str(args[argument])
    if name not in known and not (known and any(paths(name))):
        yield argument, _missing(argument, name, known)


def _missing(kind: str, name: str, known: Mapping[str, Connection]) -> str:
    return f"The {kind} {name} is not registered.{suggestion(name, known)} An admin adds it under {kind.title()}s."
