"""The tools that a namespace can use."""

import pkgutil
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

from django.conf import settings

from plans.models import Namespace
from plans.tools import builtin
from plans.tools.contract import Tool, declared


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
    return {name: tool for name, tool in installed().items() if name not in namespace.disabled_tools}
