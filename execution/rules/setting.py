"""What the rules are given to work with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from plans.format.graph import Graph
from plans.format.tooling import Args, ToolSpec


class Unstorable(Exception):
    """A value that can't be kept as an output. The message completes "The output …"."""


@dataclass(frozen=True)
class Setting:
    """What stays the same throughout a run."""

    graph: Graph
    tools: Mapping[str, ToolSpec]
    inputs: Mapping[str, Any]
    #: Turn a stored output into its value, and a value into (the value as it reads back, its stored form).
    read: Callable[[str], Any]
    write: Callable[[Any], tuple[Any, str]]
    waivers: frozenset[str] = frozenset()
    rehearsal: bool = False
    #: Say how a call goes beyond what a person approved, in a version that nobody has seen.
    strays: Callable[[ToolSpec, Args], str | None] = lambda *_: None
