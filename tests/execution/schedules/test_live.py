"""Real beat processes."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.live import Server, eventually

pytestmark = pytest.mark.services


def fires_once(server, receiver):
    plan = server.approved({"id": "knock", "tool": "knock_write", "args": {"url": receiver.url}})
    at = datetime.now(UTC) + timedelta(seconds=2)
    ids = [server.post("schedules/", plan=plan, at=at.isoformat())["id"] for _ in range(10)]
    eventually(lambda: len(server.get("runs/", status="completed")["results"]) >= 10)
    assert [len(server.get(f"schedules/{id}/history/")["results"]) for id in ids] == [1] * 10
    assert (len(server.get("runs/")["results"]), len(receiver.all())) == (10, 10)


def test_the_embedded_beat_fires_schedules(tmp_path, receiver):
    with Server(tmp_path) as server:
        fires_once(server, receiver)


def test_s1_two_beats_on_postgresql_and_redis_make_one_run_each(tmp_path, receiver, postgres_url, redis_url):
    with Server(tmp_path, DATABASE_URL=postgres_url, REDIS_URL=redis_url) as server:
        server.spawn("beat")
        server.spawn("worker")
        fires_once(server, receiver)
        assert server.api.get(f"{server.url}/readyz").json() == dict.fromkeys(
            ["status", "database", "broker", "workers", "schedules"], "ok"
        )
