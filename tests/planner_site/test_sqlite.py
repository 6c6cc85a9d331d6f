from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from planner_site.sqlite.base import DatabaseWrapper


@pytest.fixture
def connect(tmp_path, transactional_db):
    settings = connection.settings_dict | {"NAME": tmp_path / "own.sqlite3"}
    settings["OPTIONS"] = {"timeout": 30, "init_command": "PRAGMA journal_mode=WAL"}
    first = DatabaseWrapper(settings)
    first.cursor().execute("CREATE TABLE numbers AS VALUES (1), (2), (3)")
    first.close()
    yield lambda: DatabaseWrapper(settings)
    first.close_pool()


def count(database):
    return database.cursor().execute("SELECT count(*) FROM numbers").fetchone()[0]


def test_a_reused_connection_sees_what_was_written_since(connect):
    reader, writer = connect(), connect()
    half_read = reader.cursor().execute("SELECT * FROM numbers")
    half_read.fetchone()
    raw = reader.connection
    writer.cursor().execute("INSERT INTO numbers VALUES (4)")
    reader.close()
    later = connect()
    assert (count(later), later.connection) == (4, raw)


def test_a_connection_closed_within_a_transaction_commits_nothing_and_blocks_no_writer(connect):
    quitter = connect()
    quitter.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
    quitter.cursor().execute("DELETE FROM numbers")
    quitter.close()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: connect().cursor().execute("INSERT INTO numbers VALUES (%s)", [n]), range(20)))
    assert count(connect()) == 23
