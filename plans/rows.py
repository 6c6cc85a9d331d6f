"""The few queries that every run and model call makes, without the ORM's compiling, which takes longer than they do.

They work on whole rows of a model, through Django's own conversions, and send no signals.
"""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import batched
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

ROWS_PER_STATEMENT = 500


def places(values: Collection[Any]) -> str:
    """For `IN`: a list of that many parameters, which matches nothing if there are none."""
    return f"({', '.join(['%s'] * len(values)) or 'NULL'})"


@cache
def _reader(model: type[Model]) -> tuple[Any, Any]:
    compiler: Any = model._default_manager.all().query.get_compiler(DEFAULT_DB_ALIAS)
    compiler.setup_query()
    return compiler, compiler.get_converters([column for column, *_ in compiler.select])


@cache
def _columns(model: type[Model]) -> str:
    return ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)


def _read[M: Model](model: type[M], sql: str, values: Sequence[Any]) -> list[M]:
    compiler, converters = _reader(model)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, [value.hex if isinstance(value, UUID) else value for value in values])
        found = compiler.apply_converters(cursor.fetchall(), converters)
    return [model.from_db(DEFAULT_DB_ALIAS, (), row) for row in found]


def select[M: Model](model: type[M], where: str, values: Sequence[Any]) -> list[M]:
    return _read(model, f"SELECT {_columns(model)} FROM {model._meta.db_table} WHERE {where}", values)


def locking() -> str:
    """Ends a query that locks its rows. Taking them in one order everywhere rules out deadlocks."""
    return "ORDER BY id" + " FOR UPDATE" * connections[DEFAULT_DB_ALIAS].features.has_select_for_update


def fetch[M: Model](model: type[M], id: UUID) -> M:
    """`model.objects.get(pk=id)`."""
    for row in select(model, "id = %s", [id]):
        return row
    raise model.DoesNotExist  # type: ignore[attr-defined]


def returning[M: Model](model: type[M], sql: str, values: Sequence[Any]) -> list[M]:
    """The rows that an UPDATE has changed."""
    return _read(model, f"{sql} RETURNING {_columns(model)}", values)


def insert(rows: Sequence[Model], *, or_update: Sequence[str] = ()) -> None:
    """`bulk_create`, for rows of one model that all have an id or all lack one. One that exists gets `or_update`."""
    if not rows:
        return
    database, meta, numbered = connections[DEFAULT_DB_ALIAS], rows[0]._meta, rows[0].pk is None
    fields = [field for field in meta.concrete_fields if not (numbered and field.primary_key)]
    names = ", ".join(f'"{field.column}"' for field in fields)
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in or_update)
    tail = "RETURNING id" if numbered else f"ON CONFLICT (id) DO UPDATE SET {changes}" if changes else ""
    with database.cursor() as cursor:
        for part in batched(rows, ROWS_PER_STATEMENT, strict=False):
            values = [field.get_db_prep_save(getattr(row, field.attname), database) for row in part for field in fields]
            listed = ", ".join([places(fields)] * len(part))
            cursor.execute(f"INSERT INTO {meta.db_table} ({names}) VALUES {listed} {tail}", values)
            # Ids rise in the order of the rows, whatever order they come back in.
            for row, (id,) in zip(part, sorted(cursor.fetchall()) if numbered else (), strict=False):
                row.pk = id
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
