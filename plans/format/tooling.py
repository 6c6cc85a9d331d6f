"""What the format knows of a tool: enough to check, describe and gate a step without running it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from plans.format.references import bind, resolve, resolve_url

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator

type Args = Mapping[str, Any]
ANY = "*"
#: The built-in tools that wait for a person, and all whose time is spent waiting, not working.
ASKING_TOOLS = ("ask", "manual")
WAITING_TOOLS = (*ASKING_TOOLS, "wait")


class Effect(StrEnum):
    READ = "read"
    IDEMPOTENT = "idempotent"
    WRITE = "write"
    DESTRUCTIVE = "destructive"

    @property
    def repeatable(self) -> bool:
        return self in (Effect.READ, Effect.IDEMPOTENT)


class Reach(NamedTuple):
    """Something outside the run that a step touches. The name is `ANY` if only the run will tell."""

    kind: Literal["host", "database", "file", "secret", "command", "server", "memory"]
    name: str


def validator(schema: Mapping[str, Any]) -> Draft202012Validator:
    # Every command loads this module, and few of them validate anything.
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # The empty registry stops a `$ref` in a user's schema from being fetched.
    return Draft202012Validator(schema, registry=Registry())


@dataclass(frozen=True, kw_only=True, eq=False)
class ToolSpec:
    name: str
    description: str
    #: JSON Schema of the arguments. A parameter's `format` of `python`, `sql` or `uri` decides how references bind.
    parameters: dict[str, Any]
    returns: dict[str, Any] | None = None
    #: A function if it depends on the arguments. At review these still hold references: it must assume the worst.
    effect: Effect | Callable[[Args], Effect] = Effect.WRITE
    untrusted: bool = False
    #: It writes only to the run's own folder.
    local: bool = False
    #: It calls the tools named in its `tools` argument; see `plans.tools.Call`.
    delegates: bool = False
    timeout: float = 300
    #: What a call touches besides the hosts of its URLs. A name that holds a reference counts as `ANY`.
    reach: Callable[[Args], Iterable[Reach]] | None = None
    #: Further checks before review, giving (argument, message). Arguments may still hold references.
    check: Callable[[Args], Iterable[tuple[str, str]]] | None = None

    def effect_of(self, args: Args) -> Effect:
        return self.effect if isinstance(self.effect, Effect) else self.effect(args)

    def writes_outside(self, args: Args) -> bool:
        return not self.local and self.effect_of(args) is not Effect.READ

    def sends_files(self, args: Args) -> bool:
        """Whether it is a write that takes files by their names, as a mail does its attachments."""
        if self.reach is None or self.effect_of(args).repeatable:
            return False
        return any(each.kind == "file" for each in self.reach(args))

    @cached_property
    def validator(self) -> Draft202012Validator:
        return validator(self.parameters)

    @cached_property
    def formats(self) -> dict[str, str]:
        """The parameters that hold code or a URL."""
        found = {}
        for name, schema in self.parameters.get("properties", {}).items():
            options = [schema, *schema.get("anyOf", [])] if isinstance(schema, dict) else []
            if kinds := [each["format"] for each in options if each.get("format") in ("python", "sql", "uri")]:
                found[name] = kinds[0]
            elif name.lower() == "url" or name.lower().endswith("_url"):
                found[name] = "uri"
        return found

    def resolve(self, args: Args, values: Mapping[str, Any]) -> dict[str, Any]:
        """Fill in a step's arguments, each in the way that keeps data from becoming instructions."""
        resolved = {}
        for name, template in args.items():
            kind = self.formats.get(name) if isinstance(template, str) else None
            resolved[name] = (resolve if kind is None else resolve_url if kind == "uri" else bind)(template, values)
        return resolved
