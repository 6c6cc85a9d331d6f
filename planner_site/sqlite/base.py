"""SQLite makes a writer that finds the database locked sleep and try again, for up to 100 ms at a time.

Beside an engine that commits thousands of times a second, such a writer waits long or for ever. Within a
process, writers therefore queue on a lock, and each is woken the moment it is free.
"""

from collections.abc import Callable
from threading import Lock
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_writer = Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    writing = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._queue_lone_writes)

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
            super()._close()  # type: ignore[misc]
        finally:
            self._leave()
