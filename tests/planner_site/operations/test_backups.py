import json
import stat
from zipfile import ZipFile

import pytest
import standardwebhooks
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from planner_site.operations import backups
from plans.errors import Conflict, Invalid
from tests.live import Server


@pytest.fixture
def saved(transactional_db, tmp_path):
    backups.back_up(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_a_backup_is_private_and_replaces_none_unasked(saved):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    with pytest.raises(Conflict, match="--force"):
        backups.back_up(saved)
    assert list(saved.parent.iterdir()) == [saved]


def test_files_that_come_and_go_around_the_snapshot_are_all_there(transactional_db, tmp_path, monkeypatch):
    def busy_dump(target, dump=backups._dump):
        default_storage.save("backup/new", ContentFile(b"new"))
        dump(target)
        default_storage.delete("backup/old")

    default_storage.save("backup/old", ContentFile(b"old"))
    monkeypatch.setattr(backups, "_dump", busy_dump)
    backups.back_up(tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as archive:
        assert (archive.read("files/backup/old"), archive.read("files/backup/new")) == (b"old", b"new")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:2000] + bytes(255 - byte for byte in data[2000:2050]) + data[2050:],
        lambda _: b"hi",
    ],
)
def test_a_damaged_backup_is_refused_before_anything_changes(saved, approver, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(Invalid, match="damaged"):
        backups.restore(saved, overwrite=True)
    approver.user.refresh_from_db()


def test_restoring_stops_at_data_that_is_there_and_at_another_key(saved, approver, monkeypatch):
    with pytest.raises(Conflict, match="--force"):
        backups.restore(saved)
    monkeypatch.setenv("SECRET_KEY", "another")
    with pytest.raises(Invalid, match="SECRET_KEY"):
        backups.restore(saved, overwrite=True)


@pytest.mark.services
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_taken_during_a_run_restores_to_a_working_server(tmp_path, receiver, request, database):
    def installation(name):
        url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""
        return Server(tmp_path / name, DATABASE_URL=url, PLANNER_LEASE_SECONDS="6")

    steps = [
        {"id": "note", "tool": "write_file", "args": {"path": "note.txt", "content": "kept"}},
        {"id": "slow", "needs": "note", "tool": "knock_read", "args": {"url": f"{receiver.url}/hang"}},
        {"id": "read", "needs": "slow", "tool": "read_file", "args": {"path": "note.txt"}},
    ]
    old, new, backup = installation("old"), installation("new"), tmp_path / "backup.zip"
    with old:
        old.post("webhooks/", url=f"{receiver.url}/hook", secret="hush")
        run = old.run(*steps, output="{{ read }}")
        assert receiver.next().path == "/hang"
        old.planner("backup", backup)
        assert "Stop" in old.planner("restore", backup, "--force", check=False).stderr
    receiver.released.set()

    assert json.loads(new.planner("restore", backup, "--json").stdout)["unfinished_runs"] == 1
    with new:
        new.use_token(old.token)
        assert new.settled(run)["output"] == "kept"
        [hook] = [post for post in (receiver.next(), receiver.next()) if post.path == "/hook"]
        assert standardwebhooks.Webhook(b"hush").verify(hook.body, hook.headers)["run_id"] == run
        new.stop()
    assert "now paused: 1" in new.planner("restore", backup, "--force", "--pause").stdout
