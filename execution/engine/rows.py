"""The few queries that every run makes, without the ORM's compiling, which takes longer than they do."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

M = TypeVar("M", bound=Model)


@cache
def _select(model: type[Model]) -> tuple[str, Any, Any]:
    compiler: Any = model._default_manager.filter(pk=UUID(int=0)).order_by().query.get_compiler(DEFAULT_DB_ALIAS)
    sql, _ = compiler.as_sql()
    return sql, compiler, compiler.get_converters([column for column, *_ in compiler.select])


def _read(model: type[M], sql: str, values: Sequence[Any]) -> list[M]:
    _, compiler, converters = _select(model)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, values)
        found = compiler.apply_converters(cursor.fetchall(), converters)
    return [model.from_db(DEFAULT_DB_ALIAS, (), row) for row in found]


def fetch(model: type[M], id: UUID) -> M:
    """`model.objects.get(pk=id)`."""
    for row in _read(model, _select(model)[0], [id.hex]):
        return row
    raise model.DoesNotExist  # type: ignore[attr-defined]


def returning(model: type[M], sql: str, values: Sequence[Any]) -> list[M]:
    """The rows that an UPDATE has changed."""
    return _read(model, f"{sql} RETURNING {_columns(model)}", values)


@cache
def _columns(model: type[Model]) -> str:
    return ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)


def insert(row: Model) -> None:
    """`row.save(force_insert=True)`, for a row that has its id already. It sends no signals."""
    database = connections[DEFAULT_DB_ALIAS]
    values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in row._meta.concrete_fields]
    with database.cursor() as cursor:
        places = ", ".join(["%s"] * len(values))
        cursor.execute(f"INSERT INTO {row._meta.db_table} ({_columns(type(row))}) VALUES ({places})", values)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
