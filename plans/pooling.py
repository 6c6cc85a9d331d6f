"""Planner's own database connection, while a thread waits for something else."""

from django.db import connection


def release_connection() -> None:
    """Hand this thread's connection back. Hundreds of threads can wait at once, and the pool is far smaller."""
    if not connection.in_atomic_block:
        connection.close()
