"""Bringing the database up to date on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from filelock import FileLock

MIGRATING = 0x504C414E  # Any number that no other user of the database locks.


def prepare_database() -> None:
    """Create or migrate the database if it needs it. When it doesn't, this costs two queries."""
    if is_behind():
        with (
            _advisory_lock() if connection.vendor == "postgresql" else FileLock(settings.PLANNER_HOME / "migrate.lock")
        ):
            if is_behind():
                call_command("migrate", interactive=False, verbosity=0)


def is_behind() -> bool:
    # File names are enough here; Django's own check imports every migration.
    wanted = {
        (app.label, path.stem) for app in apps.get_app_configs() for path in Path(app.path).glob("migrations/0*.py")
    }
    with connection.cursor() as cursor:
        if "django_migrations" not in connection.introspection.table_names(cursor):
            return True
        cursor.execute("SELECT app, name FROM django_migrations")
        return not wanted <= set(cursor.fetchall())


@contextmanager
def _advisory_lock() -> Iterator[None]:
    """Roles that start together on several machines share nothing but the database."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATING])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATING])
