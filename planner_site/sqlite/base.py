"""Django's SQLite backend, for a process with hundreds of threads.

SQLite makes a writer that finds the database locked sleep and try again, for up to 100 ms at a time.

Beside an engine that commits thousands of times a second, such a writer waits long or for ever. Within a
process, writers therefore queue on a lock, and each is woken the moment it is free.

Opening a connection reads the whole schema, which costs more than most requests do, so a few are kept for reuse.
"""

import atexit
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any
from weakref import WeakSet

from django.db import OperationalError
from django.db.backends.sqlite3 import base

MOST_IDLE = 16
_writer = Lock()
#: By file.
_idle: dict[str, list[sqlite3.Connection]] = defaultdict(list)


@atexit.register
def _close_idle() -> None:
    """The last connection to close folds the log into the database file."""
    for connections in list(_idle.values()):
        while connections:
            connections.pop().close()


class DatabaseWrapper(base.DatabaseWrapper):
    writing = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()
        self.execute_wrappers.append(self._queue_lone_writes)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        self._idle = _idle[str(conn_params["database"])]
        with suppress(IndexError):
            return self._idle.pop()
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Any:
        self._cursors.add(cursor := super().create_cursor(name))
        return cursor

    def close_pool(self) -> None:
        _close_idle()

    @contextmanager
    def bare_transaction(self) -> Iterator[None]:
        """For the engine's own SQL, which needs none of what `atomic` keeps track of."""
        if self.in_atomic_block:
            yield
            return
        self.ensure_connection()
        self._start_transaction_under_autocommit()
        try:
            with self.wrap_database_errors, self.connection:
                yield
        finally:
            self._leave()

    def _queue_lone_writes(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if self.writing or not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return execute(sql, *rest)
        self._enter()
        try:
            return execute(sql, *rest)
        finally:
            self._leave()

    def _enter(self) -> None:
        if not _writer.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self.writing = True

    def _leave(self) -> None:
        if self.writing:
            self.writing = False
            _writer.release()

    def _start_transaction_under_autocommit(self) -> None:
        self._enter()
        try:
            with self.wrap_database_errors:
                self.connection.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._leave()
            raise

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]
        self._leave()  # A commit that fails is followed by a rollback.

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._leave()

    def _close(self) -> None:
        try:
            while self._cursors:  # One that is half read would hold the next user to its old view of the data.
                self._cursors.pop().close()
            if len(self._idle) < MOST_IDLE and not (self.connection.in_transaction or self.errors_occurred):
                self._idle.append(self.connection)
            else:
                super()._close()  # type: ignore[misc]
        finally:
            self._leave()
