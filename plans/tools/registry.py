"""The tools that a namespace can use."""

import pkgutil
import sys
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection

from plans.connections import lookup, mcp_servers
from plans.models import Command, Database, McpServer, Namespace
from plans.tools import builtin
from plans.tools.builtin import commands, sql
from plans.tools.contract import Tool, declared

_DATABASE_TOOLS = declared["sql"], declared["list_tables"]
_RUN_COMMAND = declared["run_command"]
_REGISTERED = Command, Database, McpServer
# As SQL, because every run starts here and the ORM takes ten times as long to write it.
_REVISION = " UNION ALL ".join(
    f"SELECT {place}, id, updated_at FROM {model._meta.db_table} WHERE namespace_id = %s"
    for place, model in enumerate(_REGISTERED)
)


@cache
def installed() -> dict[str, Tool]:
    """The built-in tools and those of `PLANNER_TOOL_MODULES`, which replace built-ins of the same name."""
    for module in pkgutil.iter_modules(builtin.__path__, f"{builtin.__name__}."):
        import_module(module.name)
    if settings.PLANNER_TOOL_MODULES:
        sys.path.append(str(Path.cwd()))  # The installed command, unlike manage.py, doesn't look here.
    for name in settings.PLANNER_TOOL_MODULES:
        import_module(name)
    return declared


def tools_for(namespace: Namespace) -> dict[str, Tool]:
    """The enabled tools, those of the namespace's MCP servers included. It costs one small query."""
    tools = installed()
    with connection.cursor() as cursor:
        cursor.execute(_REVISION, [namespace.pk] * len(_REGISTERED))
        revision = frozenset(cursor.fetchall())
    remote, bound = _registered(namespace.pk, revision)
    merged = remote | tools | {each.name: each for base, each in bound if tools.get(each.name) is base}
    return {name: tool for name, tool in merged.items() if name not in namespace.disabled_tools}


@lru_cache(maxsize=256)
def _registered(namespace_id: int, revision: frozenset[Any]) -> tuple[dict[str, Tool], list[tuple[Tool, Tool]]]:
    """The namespace's MCP tools, and each built-in that depends on the namespace with its form there."""
    # Any row that is saved or deleted changes the revision, so with none there is nothing to read.
    databases = lookup.registered(Database, namespace_id) if revision else {}
    known = lookup.registered(Command, namespace_id) if revision else {}
    remote = {
        str(row): mcp_servers.as_tool(row) for row in (mcp_servers.enabled_tools(namespace_id) if revision else ())
    }
    bound = [(base, sql.with_databases(base, databases)) for base in _DATABASE_TOOLS]
    return remote, [*bound, (_RUN_COMMAND, commands.with_commands(_RUN_COMMAND, known))]
