"""A namespace's uploads and each run's own folder, on Django's default storage."""

import posixpath
import re
import unicodedata
from typing import IO, Any
from uuid import UUID, uuid4

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from plans import passages
from plans.access import Actor
from plans.errors import Conflict, Invalid, NotFound
from plans.events import audit
from plans.format.problems import Problem, suggestion
from plans.models import Namespace, Role, StoredFile
from plans.storage import delete_folder
from plans.tools import ToolContext

FILE_BYTES = 100_000_000


def upload(namespace: Namespace, name: str, file: File[Any] | IO[bytes], *, by: Actor) -> StoredFile:
    """Add a file that the namespace's runs can read, replacing one of the same name."""
    by.require(Role.AUTHOR, namespace.pk)
    stored = _store(namespace.pk, _uploads_folder(namespace.pk), name, file if isinstance(file, File) else File(file))
    passages.index(stored)
    audit(namespace.pk, "file.uploaded", f"Uploaded {stored.path}.", by=by, path=stored.path, size=stored.size)
    return stored


def delete_upload(namespace: Namespace, name: str, *, by: Actor) -> None:
    by.require(Role.AUTHOR, namespace.pk)
    stored = _one(uploads(namespace), name)
    stored.delete()
    transaction.on_commit(lambda: default_storage.delete(stored.key))
    audit(namespace.pk, "file.deleted", f"Deleted {stored.path}.", by=by, path=stored.path)


def uploads(namespace: Namespace | int) -> QuerySet[StoredFile]:
    return StoredFile.objects.filter(folder=_uploads_folder(getattr(namespace, "pk", namespace)))


def run_files(run_id: UUID) -> QuerySet[StoredFile]:
    return StoredFile.objects.filter(folder=_run_folder(run_id))


def copy_run_files(from_id: UUID, to_id: UUID) -> None:
    for row in run_files(from_id):
        with default_storage.open(row.key) as content:
            _store(row.namespace_id, _run_folder(to_id), row.path, content, untrusted=row.untrusted)


def delete_run_files(run_id: UUID) -> None:
    run_files(run_id).delete()
    transaction.on_commit(lambda: delete_folder(_run_folder(run_id)))


def readable(context: ToolContext) -> QuerySet[StoredFile]:
    """What a run can read: its own files, then the uploads."""
    folders = _run_folder(context.run_id), _uploads_folder(context.namespace_id)
    return StoredFile.objects.filter(folder__in=folders).order_by("folder", "path")


def open_file(context: ToolContext, path: str) -> tuple[StoredFile, File[bytes]]:
    """Open a file for a tool, whose step takes on the file's untrusted mark."""
    row, content = open_among(readable(context), path)
    context.untrusted |= row.untrusted
    return row, content


def write(context: ToolContext, path: str, data: bytes, *, edit_of: StoredFile | None = None) -> StoredFile:
    """Write to the run's folder. With `edit_of`, raise `Conflict` if the file is no longer that one."""
    return _store(
        context.namespace_id,
        _run_folder(context.run_id),
        path,
        ContentFile(data),
        edit_of,
        untrusted=context.untrusted,
        edits=[*edit_of.edits, context.idempotency_key] if edit_of else [],
    )


def clean_path(path: str) -> str:
    """The one spelling of a relative path. Paths are only ever names in the database, never on a disk."""
    cleaned = posixpath.normpath(unicodedata.normalize("NFC", path).strip().replace("\\", "/"))
    if re.match(r"/|~/|[A-Za-z]:/|\.\.(/|$)", cleaned):
        raise Invalid(Problem(f"The path {path[:200]} is outside the folder. Use a relative one, like notes/a.txt."))
    if cleaned == "." or len(cleaned) > 255 or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", cleaned):
        raise Invalid(Problem("A file's path has 1 to 255 characters, and no control characters."))
    return cleaned


def _uploads_folder(namespace_id: object) -> str:
    return f"uploads/{namespace_id}"


def _run_folder(run_id: UUID) -> str:
    return f"runs/{run_id}"


def _one(rows: QuerySet[StoredFile], path: str) -> StoredFile:
    if row := rows.filter(path=clean_path(path)).first():
        return row
    raise NotFound(f"There is no file {path}.{suggestion(path, rows.values_list('path', flat=True)[:500])}")


def open_among(rows: QuerySet[StoredFile], path: str) -> tuple[StoredFile, File[bytes]]:
    while True:
        row = _one(rows, path)
        try:
            content = default_storage.open(row.key)
            content.read(0)  # A remote storage fetches the bytes only now.
            return row, content
        except Exception as error:  # Each storage has errors of its own.
            if not rows.filter(key=row.key).exists():
                continue  # Replaced since the row was read.
            if isinstance(error, FileNotFoundError):
                raise NotFound(f"The storage has lost the file {path}. Do all workers share one storage?") from None
            raise


def _store(
    namespace_id: int,
    folder: str,
    path: str,
    content: File[Any],
    edit_of: StoredFile | None = None,
    **marks: Any,
) -> StoredFile:
    path, size = clean_path(path), content.size
    if size > FILE_BYTES:
        raise Invalid(f"{path} is {size / 1e6:.0f} MB, over the limit of {FILE_BYTES // 10**6} MB for a file.")
    key = default_storage.save(f"{folder}/{uuid4().hex}", content)
    fields = {"key": key, "size": size, "modified_at": timezone.now(), **marks}
    with transaction.atomic():
        row, created = StoredFile.objects.select_for_update().get_or_create(
            namespace_id=namespace_id, folder=folder, path=path, defaults=fields
        )
        if not created:
            if edit_of and edit_of.key != row.key:
                default_storage.delete(key)
                raise Conflict(f"{path} changed while it was being edited.")
            replaced = row.key
            StoredFile.objects.filter(pk=row.pk).update(**fields)
            row.refresh_from_db()
            transaction.on_commit(lambda: default_storage.delete(replaced))
    return row
