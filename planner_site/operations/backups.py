"""A backup is one zip file: the database, the files and the key that the stored secrets are encrypted with."""

import json
import os
import shutil
import sqlite3
import subprocess
import warnings
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, connection
from django.utils import timezone
from filelock import FileLock, Timeout

from execution.models import Worker
from planner_site import __version__
from plans.errors import Conflict, Invalid
from plans.models import Plan

MANIFEST = "planner-backup.json"


@dataclass
class Restored:
    taken_at: str
    #: Where the data that was here before has been moved to.
    set_aside: Path | None


def back_up(target: Path, *, overwrite: bool = False) -> int:
    """Write a backup while Planner runs, and give the number of files in it."""
    if target.exists() and not overwrite:
        raise Conflict(f"{target} exists. Name another file, or add --force to replace it.")
    if target.resolve().is_relative_to(settings.MEDIA_ROOT):
        raise Invalid("A backup can't go inside the folder of files that it holds.")
    if not _has_tables():
        raise Invalid(f"There is no Planner database to back up. The data folder is {settings.PLANNER_HOME}.")
    manifest = {"planner": __version__, "database": connection.vendor, "taken_at": timezone.now().isoformat()}
    with TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        dump, sizes = Path(folder, "database"), dict[Path, int]()
        with NamedTemporaryFile(dir=folder, delete=False) as file:  # Only its owner can read it.
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                archive.writestr(MANIFEST, json.dumps(manifest))
                archive.writestr("secret_key", settings.SECRET_KEY)
                # Before the snapshot, for files that are replaced soon after it; after it, for those written since.
                _add_files(archive, sizes)
                _dump(dump)
                _add_files(archive, sizes)
                archive.write(dump, "database")
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(target)
    return len(sizes)


def restore(source: Path, *, overwrite: bool = False) -> Restored:
    """Put a backup in place. Nothing here changes until all of it has been unpacked and checked."""
    home = settings.PLANNER_HOME
    try:
        serving = FileLock(home / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise Conflict(f"A server is running on {home}. Stop it first.") from None
    with serving, TemporaryDirectory(dir=home, prefix=".restore-") as folder:
        if connection.vendor != "sqlite" and _has_tables() and Worker.objects.alive().exists():
            raise Conflict("Workers are running on this database. Stop them first.")
        if (occupied := _holds_data()) and not overwrite:
            raise Conflict("Planner already has data here. Add --force to replace it with the backup.")
        manifest = _unpack(source, unpacked := Path(folder))
        connection.close()
        connection.close_pool()  # type: ignore[attr-defined]
        moves = {unpacked / "files": settings.MEDIA_ROOT, unpacked / "secret_key": home / "secret_key"}
        replaced = list(moves.values())
        if connection.vendor == "sqlite":
            moves[unpacked / "database"] = database = Path(connection.settings_dict["NAME"])
            replaced += [Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm")]
        else:
            options = ["--clean", "--if-exists", "--single-transaction", "--no-owner", "--no-privileges"]
            _postgres_program("pg_restore", *options, str(unpacked / "database"))
        aside = (home if occupied else unpacked) / f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}"
        aside.mkdir()
        for path in filter(Path.exists, replaced):
            shutil.move(path, aside)
        for path, place in moves.items():
            shutil.move(path, place)
    return Restored(manifest["taken_at"], aside if occupied else None)


def _add_files(archive: ZipFile, sizes: dict[Path, int]) -> None:
    """Add what the archive lacks. Stored files never change, so one that has grown was still being written."""
    for folder, _, names in os.walk(settings.MEDIA_ROOT):
        for path in (Path(folder, name) for name in names):
            # A file may be gone since it was listed. Of two entries with one name, unpacking keeps the later.
            with suppress(FileNotFoundError), warnings.catch_warnings(action="ignore"):
                if sizes.get(path) != path.stat().st_size:
                    archive.write(path, Path("files", path.relative_to(settings.MEDIA_ROOT)))
                    sizes[path] = archive.filelist[-1].file_size


def _unpack(source: Path, folder: Path) -> dict[str, Any]:
    try:
        with ZipFile(source) as archive:
            manifest, key = json.loads(archive.read(MANIFEST)), archive.read("secret_key").decode()
            archive.getinfo("database")
            if manifest["database"] != connection.vendor:
                raise Invalid(f"This is a backup of {manifest['database']}; the database here is {connection.vendor}.")
            if os.environ.get("SECRET_KEY", "") not in ("", key):
                raise Invalid("SECRET_KEY differs from the backup's key, so its secrets couldn't be read. Unset it.")
            archive.extractall(folder, archive.infolist())
    except (BadZipFile, KeyError, ValueError, EOFError, zlib.error) as error:
        raise Invalid(f"{source} is damaged or isn't a Planner backup: {error}") from None
    (folder / "files").mkdir(exist_ok=True)
    (folder / "secret_key").chmod(0o600)
    return manifest


def _dump(target: Path) -> None:
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(target)) as copy:
            connection.connection.backup(copy)
    else:
        _postgres_program("pg_dump", "--format=custom", "--compress=0", f"--file={target}")


def _postgres_program(program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise Invalid(f"This takes PostgreSQL's {program}, which isn't on the PATH.")
    (_, *server, name), secrets = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    command = [program, *server, f"--dbname={name}", "--no-password", *arguments]
    ended = subprocess.run(command, env={**os.environ, **(secrets or {})}, capture_output=True, text=True)
    if ended.returncode:
        raise Invalid(f"{program} failed: {ended.stderr.strip()}")


def _has_tables() -> bool:
    return Plan._meta.db_table in connection.introspection.table_names()


def _holds_data() -> bool:
    try:
        rows = _has_tables() and (User.objects.exists() or Plan.objects.exists())
    except DatabaseError:
        return True  # A damaged database is the usual reason to restore, and may still be worth keeping.
    return rows or any(path.is_file() for path in settings.MEDIA_ROOT.rglob("*"))
