"""What a tool may know of the run that calls it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from threading import Event
from typing import Any
from uuid import UUID


@dataclass(kw_only=True)
class ToolContext:
    namespace_id: int
    plan_id: UUID
    run_id: UUID
    #: The step's place in the run, such as `orders[2]`.
    step_id: str
    #: The same for every attempt at this step of this run.
    idempotency_key: str
    #: Seconds that this attempt may take.
    timeout: float
    #: The limit in USD that the plan or its approver set for the run, if any.
    max_cost: Decimal | None = None
    #: Set when the run is cancelled or the attempt has timed out. A long tool should watch it.
    cancelled: Event = field(default_factory=Event)
    #: Set only once nobody waits for the result. A call that can't stop cleanly halfway should watch this instead.
    abandoned: Event = field(default_factory=Event)
    #: True if an argument derives from untrusted output. A tool that reads such content back sets it.
    untrusted: bool = False
    #: For a tool that delegates: its earlier calls, each `{tool, args, thought}` with `output` or `error`.
    history: Sequence[dict[str, Any]] = ()
    #: What this attempt has spent on model calls; the model client adds to them.
    cost: Decimal = Decimal(0)
    tokens: int = 0
    #: Add an event (type, message, data) to the run's feed.
    emit: Callable[[str, str, dict[str, Any]], None] = lambda *_: None
