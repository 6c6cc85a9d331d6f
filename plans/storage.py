"""The default file storage."""

import os
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage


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
