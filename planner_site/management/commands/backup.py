"""Save the database, the files and the secret key in one file, while Planner runs."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from planner_site.management.base import PlannerCommand
from planner_site.operations.backups import back_up
from plans.errors import Invalid


class Command(PlannerCommand):
    needs_database = False  # Making one here would pass off an empty installation as a backup.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("target", nargs="?", type=Path, default=Path(), help="The zip file, or a folder for it.")
        parser.add_argument("--force", action="store_true", help="Replace the file if it exists.")

    def handle(self, *, target: Path, force: bool, **_: Any) -> None:
        if target.is_dir():
            target /= f"planner-{timezone.now():%Y%m%d-%H%M%S}.zip"
        try:
            files = back_up(target, overwrite=force)
        except OSError as error:
            raise Invalid(f"{target} can't be written: {error}") from None
        if getattr(default_storage, "location", None) != str(settings.MEDIA_ROOT):
            self.say("Files are kept in PLANNER_STORAGE, outside the data folder, and are not in this backup.")
        path, size = str(target.resolve()), target.stat().st_size
        self.report(
            {"path": path, "bytes": size, "files": files},
            lambda _: f"Saved {path} ({filesizeformat(size)}). It holds the secret key: guard it.",
        )
