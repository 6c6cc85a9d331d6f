"""The data folder."""

import secrets
from pathlib import Path

from filelock import FileLock


def last_address(home: Path) -> str:
    """Where the server last listened, so that the links which commands print lead there."""
    path = home / "address"
    return (path.read_text() if path.exists() else "") or "http://127.0.0.1:8000"


def note_address(home: Path, url: str) -> None:
    (home / "address").write_text(url)


def secret_key(home: Path) -> str:
    """Read the installation's key, making it on the first start."""
    path = home / "secret_key"
    with FileLock(home / "secret_key.lock"):
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50))
            draft.replace(path)
    return path.read_text().strip()
