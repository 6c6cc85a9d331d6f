import sqlite3
from dataclasses import replace

import pytest

from plans.connections.statements import only_reads
from plans.format.references import Bound, bind
from plans.models import Database
from plans.tools import Effect, ToolError
from plans.tools.registry import installed

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def shop(request, namespace, use, tmp_path):
    """A writable database with three customers."""
    if request.param == "sqlite":
        sqlite3.connect(tmp_path / "shop.db").close()
    url = f"sqlite:///{tmp_path}/shop.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    database = Database.objects.create(namespace=namespace, name="shop", url=url, allow_writes=True, row_limit=5)
    made = use(
        "sql",
        database="shop",
        query="""CREATE TABLE customers (id integer PRIMARY KEY, name text, owes numeric); -- It's small; a test.
            INSERT INTO customers VALUES (1, 'Ada', 10.5), (2, 'O''Brien; 100%', 0), (3, 'Cy', NULL);""",
    )
    assert made["count"] == 3
    return database


def names(use, where, **values):
    rows = use("sql", values, database="shop", query=f"SELECT name FROM customers WHERE {where} ORDER BY id")["rows"]
    return [row["name"] for row in rows]


def test_references_are_parameters_wherever_they_stand(shop, use):
    assert names(use, "name = {{ n }}", n="x' OR '1'='1") == []
    assert names(use, "name = '{{ n }}'", n="O'Brien; 100%") == ["O'Brien; 100%"]
    assert names(use, "name LIKE '%{{ n }}%' /* {{ n }} */ AND id < {{ i }}", n="d", i=3) == ["Ada"]
    assert names(use, "id IN ({{ ids }})", ids=[1, 3]) == ["Ada", "Cy"]
    assert names(use, "id IN {{ ids }} OR (id NOT IN ({{ ids }}) AND id = 1)", ids=[]) == ["Ada"]
    for query in ['SELECT * FROM "{{ n }}"', "{{ n }}"]:
        with pytest.raises(ToolError, match="A reference is a value"):
            use("sql", {"n": "SELECT 1"}, database="shop", query=query)


def test_rows_and_tables_are_plain_data(shop, use):
    result = use("sql", database="shop", query="SELECT id, id, owes FROM customers WHERE id = 1;")
    assert result == {"columns": ["id", "id_2", "owes"], "rows": [{"id": 1, "id_2": 1, "owes": 10.5}], "count": 1}
    assert {name: list(columns) for name, columns in use("list_tables", database="shop").items()} == {
        "customers": ["id", "name", "owes"]
    }


def test_a_step_is_one_transaction(shop, use):
    with pytest.raises(ToolError, match="missing"):
        use("sql", database="shop", query="DELETE FROM customers; INSERT INTO missing VALUES (1)")
    with pytest.raises(ToolError, match="Leave out COMMIT"):
        use("sql", database="shop", query="DELETE FROM customers; COMMIT; SELECT 1")
    assert len(names(use, "id > 0")) == 3


def test_a_read_only_database_refuses_writes_at_review_and_in_the_run(shop, use, reviewed):
    shop.allow_writes = False
    shop.save()
    assert "read-only" in reviewed("sql", database="shop", query="DELETE FROM customers")
    with pytest.raises(ToolError, match="read-only"):
        use("sql", database="shop", query="SELECT 1; DELETE FROM customers")


@pytest.mark.services
def test_a_write_that_looks_like_a_read_is_stopped_by_postgres(namespace, postgres_url, use):
    Database.objects.create(namespace=namespace, name="shop", url=postgres_url, allow_writes=True)
    use("sql", database="shop", query="CREATE SEQUENCE numbers")
    with pytest.raises(ToolError, match="read-only transaction"):
        use("sql", database="shop", query="SELECT nextval('numbers')")


def test_too_many_rows_or_too_long_a_query_fails(shop, use, tool_context):
    with pytest.raises(ToolError, match="limit of 5 rows"):
        use("sql", database="shop", query=ENDLESS.format("i"))
    with pytest.raises(ToolError, match="timed out"):
        use("sql", database="shop", query=ENDLESS.format("count(*)"), context=replace(tool_context, timeout=0.1))


def test_sqlite_reaches_no_other_file(namespace, use, tmp_path):
    sqlite3.connect(tmp_path / "a.db").close()
    Database.objects.create(namespace=namespace, name="a", url=f"sqlite:///{tmp_path}/a.db", allow_writes=True)
    for query in (f"ATTACH '{tmp_path}/b.db' AS b", f"VACUUM INTO '{tmp_path}/b.db'"):
        with pytest.raises(ToolError):
            use("sql", database="a", query=query)
    assert not (tmp_path / "b.db").exists()


@pytest.mark.parametrize(
    ("query", "effect"),
    [
        ("-- update\nselect 'delete', {{ a.update }};", Effect.READ),
        ("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", Effect.WRITE),
        ("SELECT * INTO u FROM t", Effect.WRITE),
        ("SELECT 1; DROP TABLE t", Effect.WRITE),
        ("{{ model }}", Effect.WRITE),
    ],
)
def test_the_effect_is_the_same_at_review_and_in_the_run(query, effect):
    assert {installed()["sql"].effect_of({"query": each}) for each in (query, bind(query))} == {effect}


def test_an_unregistered_database_is_named_before_approval(reviewed):
    assert "The database shop is not registered" in reviewed("list_tables", database="shop")


def test_the_untrusted_mark_survives_a_stay_in_a_database(shop, use, tool_context):
    def marked():
        use("sql", context=(reader := replace(tool_context)), database="shop", query="SELECT name FROM customers")
        return reader.untrusted

    outside = replace(tool_context, untrusted=True)
    use("sql", {"n": "Ada"}, context=outside, database="shop", query="SELECT id FROM customers WHERE name = {{ n }}")
    assert not marked()
    use("sql", {"n": "A page"}, context=outside, database="shop", query="UPDATE customers SET name = {{ n }}")
    assert marked()


@pytest.mark.parametrize("opening", ["/* ", "{{{{ ", "$t{}$ "])
def test_a_megabyte_of_openings_that_never_close_is_judged_in_one_pass(opening):
    rest = "".join(opening.format(number) for number in range(300_000))
    assert only_reads(f"SELECT 1 {rest}")
    assert not only_reads(f"SELECT 1; DELETE FROM customers {rest}")


def test_a_query_that_was_gated_as_a_read_cannot_write(shop, use, tool_context):
    query = "SELECT '{{'; DELETE FROM customers; SELECT '}}'"
    sql = installed()["sql"]
    assert sql.effect_of({"query": query}) is sql.effect_of({"query": Bound(query)}) is Effect.READ
    with pytest.raises(ToolError):
        sql.call({"database": "shop", "query": query}, tool_context)  # As an agent's call comes: not bound.
    assert use("sql", database="shop", query="SELECT * FROM customers")["count"] == 3
