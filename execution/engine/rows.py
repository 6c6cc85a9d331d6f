"""Reading and inserting one row, with SQL that Django compiles once. Compiling takes longer than the query does."""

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


def fetch(model: type[M], id: UUID) -> M:
    """`model.objects.get(pk=id)`."""
    database, (sql, compiler, converters) = connections[DEFAULT_DB_ALIAS], _select(model)
    with database.cursor() as cursor:
        cursor.execute(sql, [model._meta.pk.get_db_prep_value(id, database)])
        for row in compiler.apply_converters(cursor.fetchall(), converters):
            return model.from_db(DEFAULT_DB_ALIAS, (), row)
    raise model.DoesNotExist  # type: ignore[attr-defined]


@cache
def _insert(model: type[Model]) -> str:
    columns = [f'"{field.column}"' for field in model._meta.concrete_fields]
    return f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"


def insert(row: Model) -> None:
    """`row.save(force_insert=True)`, for a row that has its id already. It sends no signals."""
    database = connections[DEFAULT_DB_ALIAS]
    values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in row._meta.concrete_fields]
    with database.cursor() as cursor:
        cursor.execute(_insert(type(row)), values)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
