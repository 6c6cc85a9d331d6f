"""A step's state, and the one door through which it changes."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from plans.format.previews import storable

LONGEST_MESSAGE = 4_000
ENDED = frozenset({"completed", "failed", "skipped", "cancelled", "replaced"})

#: Where each status may go. Only a person moves a step out of `unknown` or `failed`.
MOVES = {
    "pending": {"running", "waiting", "failed", "skipped", "cancelled"},
    "running": {"pending", "waiting", "completed", "failed", "skipped", "unknown", "cancelled"},
    "waiting": {"pending", "completed", "failed", "cancelled"},
    "unknown": {"pending", "completed", "failed"},
    "failed": {"pending", "skipped"},
}


class Mark(StrEnum):
    """What a status means for the rest of the run."""

    NONE = ""
    BLOCKED = "blocked"  # Skipped because of a failure, so its dependants are too.
    PASSED = "passed"  # Skipped by hand, in a rehearsal, or as a group with no value; its dependants go on.
    ABSENT = "absent"  # Skipped undecided: the run ended early, or is of another step alone.
    FINAL = "final"  # Failed by a person's decision: no replan may route around it.
    REPLAN = "replan"  # Failed, asking for a replan.
    FINISH = "finish"  # Completed, ending the run early.
    CALL = "call"  # Completed; the output is a call for the engine to make.
    PERSON = "person"  # Waiting for its approval.
    BUDGET = "budget"  # Waiting for a budget to be raised.
    RETRY = "retry"  # Waiting out a back-off.
    SLEEP = "sleep"  # Waiting for a time, and then complete.


UNREAD: Any = object()


@dataclass(slots=True, eq=False)
class Record:
    """A `StepRun` in memory."""

    key: str
    step: str
    tool: str = ""
    status: str = "pending"
    mark: str = Mark.NONE
    args: Any = None
    untrusted: bool = False
    wrote: bool = False
    attempts: int = 0
    failures: int = 0
    approved_digest: str = ""
    due_at: datetime | None = None
    stored_output: str = ""
    error: str = ""
    cost: Decimal = Decimal(0)
    tokens: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    #: `stored_output`, decoded when first needed.
    value: Any = UNREAD


def top_of(key: str) -> str:
    """The id of the top-level step that a key belongs to."""
    return re.split(r"[.[~]", key, maxsplit=1)[0]


def around(key: str) -> list[str]:
    """The keys of the groups and loops that a step is part of."""
    return [key[: cut.start()] for cut in re.finditer(r"[.[]", key)]


class Note(NamedTuple):
    """An event that has no number yet."""

    type: str
    step_id: str
    message: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Request:
    """An approval to open."""

    kind: str
    reason: str
    step_id: str = ""
    tool: str = ""
    args: dict[str, Any] = field(default_factory=dict)
    digest: str = ""
    schema: dict[str, Any] | None = None


class Changes:
    """What has happened since the last commit."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.records: dict[str, Record] = {}
        self.notes: list[Note] = []
        self.requests: list[Request] = []

    def move(self, record: Record, status: str, message: str = "", *, mark: str = Mark.NONE, **data: Any) -> None:
        """Change a step's status and report it. `message` is the error, or the reason for a skip or a wait."""
        if status not in MOVES.get(record.status, ()):
            raise ValueError(f"Step {record.key} can't go from {record.status} to {status}.")
        record.status, record.mark = status, mark
        message = message and storable(message[:LONGEST_MESSAGE])
        record.error = message if status in ("failed", "skipped", "unknown") or mark == Mark.RETRY else ""
        record.finished_at = self.now if status in ENDED else None
        if status == "running":
            record.started_at = record.started_at or self.now
        if status != "waiting":
            record.due_at = None
        self.records[record.key] = record
        kind = "started" if status == "running" else "retrying" if mark == Mark.RETRY else status
        self.notes.append(Note(f"step.{kind}", record.key, message, data))

    def note(self, type: str, message: str = "", **data: Any) -> None:
        self.notes.append(Note(type, "", storable(message[:LONGEST_MESSAGE]), data))
