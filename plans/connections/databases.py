"""Running statements on a registered database, as one transaction."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from pydantic_core import to_jsonable_python

from plans.connections.statements import only_reads, statements
from plans.format import limits
from plans.format.references import Bound
from plans.models import Database
from plans.tools import OutcomeUnknown, ToolContext, ToolError
from plans.tools.watchdog import watching

_SQLITE_COLUMNS = """
    SELECT t.name AS name, c.name AS col, c.type AS type FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type IN ('table', 'view') AND t.name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY t.name, c.cid"""
_POSTGRES_COLUMNS = """
    SELECT CASE WHEN table_schema = current_schema() THEN table_name::text ELSE table_schema || '.' || table_name END
        AS name, column_name AS col, data_type AS type
    FROM information_schema.columns WHERE table_schema NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 1, ordinal_position"""


class Rows(TypedDict):
    columns: list[str]
    rows: list[dict[str, Any]]
    count: int


def run(database: Database, query: Bound, context: ToolContext, row_limit: int | None = None) -> Rows:
    """The last statement's rows, or the number of rows that it changed."""
    writes = not only_reads(query)
    if writes and not database.allow_writes:
        statements(query, "?")  # A query that is no SQL at all deserves that message instead.
        raise ToolError(read_only(database), permanent=True)
    execute = _sqlite if database.sqlite_path else _postgres
    return execute(database, query, writes, row_limit or database.row_limit, context)


def read_only(database: Database) -> str:
    return f"The database {database} is read-only: a query is one SELECT. An admin can allow writes."


def tables(database: Database, context: ToolContext) -> dict[str, dict[str, str]]:
    query = Bound(_SQLITE_COLUMNS if database.sqlite_path else _POSTGRES_COLUMNS)
    found: dict[str, dict[str, str]] = {}
    for row in run(database, query, context, row_limit=100_000)["rows"]:
        found.setdefault(row["name"], {})[row["col"]] = row["type"]
    return found


def _sqlite(database: Database, query: Bound, writes: bool, limit: int, context: ToolContext) -> Rows:
    address = f"{Path(str(database.sqlite_path)).as_uri()}?mode={'rw' if writes else 'ro'}"
    try:
        link = sqlite3.connect(address, uri=True, timeout=min(context.timeout / 2, 30), isolation_level=None)
    except sqlite3.Error as error:
        raise ToolError(f"The database {database} can't be opened: {error}.") from None
    with closing(link), watching(context.timeout * 0.95, context.abandoned, link.interrupt) as watch:
        try:
            link.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would reach any file.
            link.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.OUTPUT_BYTES)
            link.execute("PRAGMA foreign_keys = ON")
            link.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            for statement in statements(query, "?"):
                cursor = link.execute(*statement)
                result = _result(cursor, _fetch(cursor, limit))
            link.commit()
        except (sqlite3.Error, OverflowError, ValueError) as error:
            message = f"The query {watch.reason}." if watch.reason else f"{database}: {error}"
            raise ToolError(message, permanent=not watch.reason and "locked" not in message) from None
    return result


def _postgres(database: Database, query: Bound, writes: bool, limit: int, context: ToolContext) -> Rows:
    import psycopg  # Slow to load, and most installations never need it.

    try:
        link = psycopg.connect(database.url, connect_timeout=10, cursor_factory=psycopg.RawCursor)
    except psycopg.OperationalError as error:
        raise ToolError(f"The database {database} can't be reached: {str(error).splitlines()[0]}") from None
    except psycopg.Error:  # Its text would quote the URL, password and all.
        raise ToolError(f"The URL of the database {database} is not valid.", permanent=True) from None
    committing = False
    with closing(link), watching(context.timeout * 0.95, context.abandoned, link.cancel) as watch:
        try:
            link.read_only = not writes
            for statement in statements(query, "$"):
                # Both ways use the protocol that takes one statement only. A server's cursor holds back excess rows.
                held = not writes and not statement[0].lstrip().upper().startswith(("SHOW", "EXPLAIN"))
                options: dict[str, Any] = {} if held else {"prepare": True}
                with psycopg.RawServerCursor(link, "rows") if held else link.cursor() as cursor:
                    cursor.execute(*statement, **options)
                    result = _result(cursor, _fetch(cursor if cursor.description else (), limit))
            committing = writes
            link.commit()
        except psycopg.Error as error:
            if committing and link.broken:
                raise OutcomeUnknown(f"The connection to {database} was lost during the commit.") from None
            message = (
                f"The query {watch.reason}." if watch.reason else f"{database}: {error.diag.message_primary or error}"
            )
            raise ToolError(message, permanent=not isinstance(error, psycopg.OperationalError)) from None
    return result


def _fetch(cursor: Iterable[Sequence[Any]], limit: int) -> list[list[Any]]:
    rows, size = [], 0
    for row in islice(cursor, limit + 1):
        rows.append([_plain(value) for value in row])
        if (size := size + len(str(rows[-1]))) > limits.OUTPUT_BYTES:
            raise ToolError(f"The rows are over the limit of {limits.OUTPUT_BYTES // 10**6} MB.", permanent=True)
    # Cutting the result short would make every later total quietly wrong.
    if len(rows) > limit:
        raise ToolError(f"The query gives more than the limit of {limit:,} rows. Add LIMIT or a total.", permanent=True)
    return rows


def _result(cursor: Any, rows: list[list[Any]]) -> Rows:
    seen: Counter[str] = Counter()
    columns = []
    for name, *_ in cursor.description or ():
        seen[name] += 1
        columns.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    count = len(rows) if columns else max(cursor.rowcount, 0)
    return {"columns": columns, "rows": [dict(zip(columns, row, strict=True)) for row in rows], "count": count}


def _plain(value: Any) -> Any:
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Decimal):
        exact = Decimal(repr(float(value))) == value
        return (
            int(value) if value.as_tuple().exponent == 0 else float(value) if exact or abs(value) < 1e13 else str(value)
        )
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return to_jsonable_python(value, bytes_mode="hex", fallback=str)
