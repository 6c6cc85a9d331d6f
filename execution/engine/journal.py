"""The engine's claims and writes, in SQL: a chain of steps pays for every round trip.

Each change is fenced twice. The lease's number keeps out a worker that was presumed dead. The last event's
number keeps out a driver that hasn't yet seen what a person did, since every action appends an event.
"""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from datetime import datetime
from decimal import Decimal
from functools import cache, lru_cache
from itertools import batched
from operator import attrgetter
from typing import Any
from uuid import UUID

import psycopg
from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connection, connections, transaction
from django.utils import timezone

from execution.models import Approval, Run, StepRun
from execution.models.runs import Recorded
from execution.rules.records import Record
from execution.webhooks.outbox import wants_steps
from plans import events as signals
from plans.heartbeat import lease_end
from plans.models import Event
from plans.rows import places, returning

RUN = ("status", "request", "last_seq", "worker", "due_at", *(each.name for each in Recorded._meta.fields), "answer")
RECORD = tuple(each.name for each in fields(Record) if each.name != "value")
STEP = ("run_id", *RECORD)
EVENT = ("namespace_id", "plan_id", "run_id", "seq", "type", "step_id", "actor", "message", "timestamp", "data")
#: The database is away, which is no fault of any run.
OUTAGE = (OperationalError, InterfaceError)
ROUTINE = frozenset({"step.started", "step.completed"})

_record_values, _event_values, _ARGS = attrgetter(*RECORD), attrgetter(*EVENT[:-1]), STEP.index("args")
_json = json.JSONEncoder(default=str).encode


@dataclass(slots=True)
class Change:
    run_id: UUID
    lease_number: int
    last_seq: int
    #: New values for columns in `RUN`.
    columns: dict[str, Any]
    records: Iterable[Record] = ()
    events: Sequence[Event] = ()
    approvals: Sequence[Approval] = ()
    #: The run ends, and its open approvals close.
    closes: bool = False
    accepted: bool = field(default=False, init=False)


def any_due() -> bool:
    """A read, so that an idle engine takes no write lock."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {_RUNS} WHERE due_at <= %s LIMIT 1", [_moment(timezone.now())])
        return bool(cursor.fetchall())


def claim(worker: str, now: datetime, most: int, only: Collection[UUID], spared: Collection[UUID]) -> list[Run]:
    """Take new leases on the runs that have been due longest, of `only` if given. It keeps its own on the `spared`."""
    due, values = "due_at <= %s", [worker, _moment(lease_end()), _moment(now)]
    if only:
        due += f" AND id IN {places(only)}"
    if spared:
        due += f" AND NOT (id IN {places(spared)} AND worker = %s)"
    values += [*only, *spared, *([worker] if spared else [])]
    postgres = connection.vendor == "postgresql"
    chosen = f"SELECT id FROM {_RUNS} WHERE {due} ORDER BY due_at LIMIT {most}"
    chosen = f"= ANY(ARRAY({chosen} FOR NO KEY UPDATE SKIP LOCKED))" if postgres else f"IN ({chosen})"
    sql = f"UPDATE {_RUNS} SET worker = %s, due_at = %s, lease_number = lease_number + 1 WHERE id {chosen}"
    with nullcontext() if postgres else transaction.atomic():
        return returning(Run, sql, values)


def _moment(moment: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(moment)


def write(changes: Sequence[Change]) -> None:
    """Commit, all at once, the changes that pass their fences, and mark those `accepted`."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    store = _postgres if database.vendor == "postgresql" else _sqlite
    if all(map(_routine, changes)):
        # On PostgreSQL one statement is a transaction by itself, and one round trip.
        with nullcontext() if store is _postgres else database.bare_transaction():
            store(database, changes)
        events = [event for change in changes if change.accepted for event in change.events]
    else:
        with transaction.atomic():
            store(database, changes)
            accepted = [change for change in changes if change.accepted]
            _approvals(accepted)
            events = [event for change in accepted for event in change.events]
            signals.recorded.send(Event, events=events)
    if events:
        database.on_commit(lambda: signals.committed.send_robust(Event, events=events))


def _routine(change: Change) -> bool:
    events = change.events
    return not events or (all(event.type in ROUTINE for event in events) and not wants_steps(events[0].namespace_id))


def _approvals(changes: Sequence[Change]) -> None:
    Approval.objects.bulk_create(approval for change in changes for approval in change.approvals)
    if ended := [change.run_id for change in changes if change.closes]:
        Approval.objects.filter(run_id__in=ended).close()


def _step_rows(changes: Iterable[Change]) -> list[list[Any]]:
    rows = [[change.run_id, *_record_values(record)] for change in changes for record in change.records]
    for row in rows:
        row[_ARGS] = None if row[_ARGS] is None else _json(row[_ARGS])
    return rows


def _event_rows(changes: Iterable[Change]) -> list[list[Any]]:
    return [[*_event_values(event), _json(event.data)] for change in changes for event in change.events]


def _names(columns: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)


_RUNS, _STEPS, _EVENTS = (model._meta.db_table for model in (Run, StepRun, Event))
_UPSERT = 'ON CONFLICT ("run_id", "key") DO UPDATE SET ' + ", ".join(f'"{n}" = excluded."{n}"' for n in STEP[2:])

_POSTGRES = f"""
WITH fenced AS (
    UPDATE {_RUNS} run SET ({_names(RUN)}) = (SELECT {_names(RUN)} FROM json_populate_record(run, change.columns))
    FROM json_to_recordset(%s::json) change (id uuid, lease_number int, last_seq int, columns json)
    WHERE run.id = ANY(%s::uuid[])
      AND (run.id, run.lease_number, run.last_seq) = (change.id, change.lease_number, change.last_seq)
    RETURNING run.id
), steps AS (
    INSERT INTO {_STEPS} ({_names(STEP)}) SELECT {_names(STEP)}
    FROM json_populate_recordset(NULL::{_STEPS}, %s::json)
    WHERE run_id = ANY(ARRAY(SELECT id FROM fenced)) {_UPSERT}
), events AS (
    INSERT INTO {_EVENTS} ({_names(EVENT)}) SELECT {_names(EVENT)}
    FROM json_populate_recordset(NULL::{_EVENTS}, %s::json)
    WHERE run_id = ANY(ARRAY(SELECT id FROM fenced))
)
SELECT id FROM fenced
"""


def _postgres(database: Any, changes: Sequence[Change]) -> None:
    fences = [
        {"id": each.run_id, "lease_number": each.lease_number, "last_seq": each.last_seq, "columns": each.columns}
        for each in changes
    ]
    ids = "{" + ",".join(each.run_id.hex for each in changes) + "}"
    steps = [dict(zip(STEP, row, strict=True)) for row in _step_rows(changes)]
    events = [dict(zip(EVENT, row, strict=True)) for row in _event_rows(changes)]
    database.ensure_connection()
    with database.wrap_database_errors:
        # Django's own cursor binds on the client, and so can't use a prepared statement.
        cursor = psycopg.Cursor(database.connection)
        cursor.execute(_POSTGRES, [_json(fences), ids, _json(steps), _json(events)], prepare=True)
        passed = {run_id for (run_id,) in cursor.fetchall()}
    for change in changes:
        change.accepted = change.run_id in passed


#: Values as Django's SQLite backend stores them.
_ADAPT: dict[type, Callable[[Any], str]] = {
    UUID: attrgetter("hex"),
    Decimal: str,
    datetime: lru_cache(16)(lambda moment: str((moment - moment.utcoffset()).replace(tzinfo=None))),
}
_ROWS_PER_STATEMENT = 100


def _adapted(values: Iterable[Any]) -> list[Any]:
    return [_ADAPT[type(value)](value) if type(value) in _ADAPT else value for value in values]


@cache
def _update(columns: tuple[str, ...]) -> str:
    assignments = ", ".join(f"{name} = ?" for name in columns)
    return f"UPDATE {_RUNS} SET {assignments} WHERE id = ? AND lease_number = ? AND last_seq = ?"


@cache
def _insert(table: str, columns: tuple[str, ...], rows: int, tail: str) -> str:
    row = f"({', '.join('?' * len(columns))})"
    return f"INSERT INTO {table} ({_names(columns)}) VALUES {', '.join([row] * rows)} {tail}"


def _sqlite(database: Any, changes: Sequence[Change]) -> None:
    execute = database.connection.execute
    with database.wrap_database_errors:
        for each in changes:
            values = _adapted([*each.columns.values(), each.run_id, each.lease_number, each.last_seq])
            each.accepted = execute(_update(tuple(each.columns)), values).rowcount == 1
        accepted = [change for change in changes if change.accepted]
        for table, columns, rows, tail in (
            (_STEPS, STEP, _step_rows(accepted), _UPSERT),
            (_EVENTS, EVENT, _event_rows(accepted), ""),
        ):
            # Many rows to a statement: each call into SQLite gives up the interpreter to busier threads.
            for part in batched(rows, _ROWS_PER_STATEMENT, strict=False):
                execute(_insert(table, columns, len(part), tail), _adapted(value for row in part for value in row))
