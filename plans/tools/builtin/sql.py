"""SQL on the databases that an admin has registered."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from plans.connections import databases, lookup
from plans.connections.statements import only_reads, statements
from plans.format.references import bind
from plans.format.tooling import Args
from plans.models import Database
from plans.pooling import release_connection
from plans.tools import Effect, Reach, Sql, Tool, ToolContext, ToolError, tool


def _reach(args: Args) -> list[Reach]:
    return [Reach("database", str(args.get("database")))]


def _effect(args: Args) -> Effect:
    query = args.get("query")
    return Effect.READ if isinstance(query, str) and only_reads(query) else Effect.WRITE


@tool(effect=_effect, reach=_reach, timeout=60)
def sql(database: str, query: Sql, context: ToolContext) -> databases.Rows:
    """Run SQL on a registered database. Yields {columns, rows, count}; each row maps its columns to values.

    References are sent as parameters: `WHERE id = {{ inputs.id }}`, `WHERE id IN ({{ ids }})`.
    """
    found = lookup.find(Database, database, context)
    # Before the write, so that no crash leaves the rows there without the mark.
    if context.untrusted and found.allow_writes and not only_reads(query):
        Database.objects.filter(pk=found.pk, untrusted=False).update(untrusted=True)
    context.untrusted |= found.untrusted
    release_connection()
    return databases.run(found, query, context)


@tool(effect=Effect.READ, reach=_reach, timeout=60)
def list_tables(database: str, context: ToolContext) -> dict[str, dict[str, str]]:
    """List a registered database's tables and views. Yields {table: {column: type}}."""
    found = lookup.find(Database, database, context)
    release_connection()
    return databases.tables(found, context)


def with_databases(base: Tool, known: Mapping[str, Database]) -> Tool:
    """One of these tools as a namespace sees it: the planner is told the databases, and review checks them."""

    def check(args: Args) -> Iterator[tuple[str, str]]:
        yield from lookup.name_check("database", args, known)
        if "query" in args:
            try:
                statements(bind(args["query"]), "?")
            except ToolError as error:
                yield "query", str(error)
                return
            database = known.get(args["database"])
            if database and not database.allow_writes and _effect(args) is not Effect.READ:
                yield "query", databases.read_only(database)

    listed = "".join(
        f"\n- {name} ({'SQLite' if row.sqlite_path else 'PostgreSQL'}, "
        f"{'writable' if row.allow_writes else 'read-only'}) {row.description}".rstrip()
        for name, row in known.items()
    )
    return replace(base, description=f"{base.description}\n\nDatabases:{listed or ' none is registered.'}", check=check)
