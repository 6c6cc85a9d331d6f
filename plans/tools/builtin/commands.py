"""The commands that an admin has registered."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from plans.connections import commands, lookup
from plans.format.tooling import Args, ToolSpec
from plans.format.validation import argument_faults
from plans.models import Command
from plans.tools import Effect, Reach, Tool, ToolContext, tool


@tool(effect=Effect.DESTRUCTIVE, reach=lambda args: [Reach("command", str(args.get("command")))], timeout=600)
def run_command(command: str, context: ToolContext, args: dict[str, Any] | None = None) -> commands.Printed:
    """Run a registered command by its name, with its parameters in `args`. Yields {stdout, stderr}.

    An exit status other than 0 fails the step.
    """
    found = lookup.find(Command, command, context)
    context.untrusted |= found.untrusted
    return commands.run(found, args or {}, context)


def with_commands(base: Tool, known: Mapping[str, Command]) -> Tool:
    """`run_command` as a namespace sees it: each command has its own effect and parameters."""
    specs = {name: ToolSpec(name=name, description="", parameters=row.schema) for name, row in known.items()}

    def check(args: Args) -> Iterator[tuple[str, str]]:
        yield from lookup.name_check("command", args, known)
        if args["command"] in specs and isinstance(given := args.get("args") or {}, dict):
            for field, message in argument_faults(specs[args["command"]], given):
                yield f"args{field.removeprefix('args')}", message

    def effect(args: Args) -> Effect:
        row = known.get(str(args.get("command")))
        return Effect(row.effect) if row else Effect.DESTRUCTIVE

    listed = "".join(
        f"\n- {name} {json.dumps(row.parameters)} {row.description}".rstrip() for name, row in known.items()
    )
    description = f"{base.description}\n\nCommands:{listed or ' none is registered.'}"
    return replace(base, description=description, check=check, effect=effect)
