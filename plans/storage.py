"""The default file storage."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage, default_storage


class DurableStorage(FileSystemStorage):
    """Has a file on disk before `save` returns, so that no committed row points at bytes that a power cut took."""

    def _save(self, name: str, content: Any) -> str:
        saved: str = super()._save(name, content)  # type: ignore[misc]
        path = Path(self.path(saved))
        # A new file is only reachable once its folders' entries are on disk too. Windows can't sync folders.
        folders = path.parents[: len(Path(saved).parts)] if os.name == "posix" else ()
        for each in (path, *folders):
            descriptor = os.open(each, os.O_RDWR if each == path else os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return saved


def delete_folder(folder: str) -> None:
    """By listing, to catch the bytes of a write that a crash cut off before it had a row."""
    with suppress(FileNotFoundError):
        for name in default_storage.listdir(folder)[1]:
            default_storage.delete(f"{folder}/{name}")
        default_storage.delete(folder)
