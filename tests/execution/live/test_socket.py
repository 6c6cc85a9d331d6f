import asyncio
import json
from contextlib import asynccontextmanager, closing

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from asgiref.testing import ApplicationCommunicator
from redis import Redis
from websockets.sync.client import connect

from execution.live.hub import hub
from execution.live.socket import ACCESS_ENDED, sockets
from plans.models import Namespace, Token
from plans.tokens import create_token
from tests.execution.engine.steps import step
from tests.fakes.door import Door
from tests.forms import signed_in
from tests.live import Server, eventually


@asynccontextmanager
async def socket(path, **headers):
    path, _, query = path.partition("?")
    sent = [(name.encode(), value.encode()) for name, value in ({"host": "testserver"} | headers).items()]
    scope = {"type": "websocket", "path": path, "query_string": query.encode(), "headers": sent}
    opened = ApplicationCommunicator(sockets, scope)
    await opened.send_input({"type": "websocket.connect"})
    yield opened
    await opened.send_input({"type": "websocket.disconnect", "code": 1000})
    await opened.wait(30)


@async_to_sync
async def first_event(path, **headers):
    """None if the socket is refused."""
    async with socket(path, **headers) as opened:
        accepted = (await opened.receive_output(30))["type"] == "websocket.accept"
        return json.loads((await opened.receive_output(30))["text"])["seq"] if accepted else None


def bearer(actor):
    return {"authorization": f"Bearer {create_token(actor.user, by=actor)}"}


def cookie(actor, origin="http://testserver"):
    return {"cookie": f"sessionid={signed_in(actor).cookies['sessionid'].value}", "origin": origin}


def test_s7_only_a_member_listens_and_only_from_our_own_pages(approved, finish, member):
    path = f"/ws/runs/{finish(approved(step('a'))).pk}/"
    viewer, stranger = member("vic", "viewer"), member("eve", "admin", Namespace.objects.create(name="other"))
    assert (first_event(path, **bearer(viewer)), first_event(f"{path}?after=2", **cookie(viewer))) == (1, 3)
    for headers in ({}, bearer(stranger), cookie(stranger), cookie(viewer, "http://testserver:81"), cookie(viewer, "")):
        assert first_event(path, **headers) is None
    for wrong in (f"{path}?after=-1", "/ws/runs/nonsense/", "/ws/"):
        assert first_event(wrong, **bearer(viewer)) is None
    assert hub.viewers == {}


def test_a_revoked_token_loses_its_open_socket(approved, finish, approver, monkeypatch):
    monkeypatch.setattr("execution.live.socket.RECHECK_SECONDS", 0.01)
    run, headers = finish(approved(step("a"))), bearer(approver)

    async def listen():
        async with socket(f"/ws/runs/{run.pk}/?after={run.last_seq}", **headers) as opened:
            await opened.receive_output(30)
            await sync_to_async(Token.objects.update)(revoked_at=run.created_at)
            return await opened.receive_output(30)

    assert async_to_sync(listen)() == {"type": "websocket.close", "code": ACCESS_ENDED}


def test_s4_with_every_broadcast_lost_each_viewer_still_gets_every_event(approved, approver, finish, monkeypatch):
    monkeypatch.setattr("execution.live.hub.POLL_SECONDS", 0.02)
    monkeypatch.setattr(hub, "nudge", lambda run_id: None)
    run = finish(approved(step("go", approval=True), step("many", for_each=[0] * 300, needs=["go"])))
    headers, client, gate = bearer(approver), signed_in(approver), run.approvals.get()

    async def listen(after, approve):
        async with socket(f"/ws/runs/{run.pk}/?after={after}", **headers) as opened:
            await opened.receive_output(30)
            if approve:
                await sync_to_async(client.post)(gate.get_absolute_url(), {"decision": "approve"})
            heard = []
            while not heard or heard[-1]["type"] != "plan.completed":
                heard.append(json.loads((await opened.receive_output(30))["text"]))
            return [event["seq"] for event in heard]

    async def both():
        return await asyncio.gather(listen(0, False), listen(2, True))

    heard = async_to_sync(both)()
    run.refresh_from_db()
    assert heard == [list(range(after + 1, run.last_seq + 1)) for after in (0, 2)]


@pytest.mark.services
def test_a_workers_events_reach_another_processs_socket_over_redis(tmp_path, postgres_url, redis_url):
    (tmp_path / "no_polling.py").write_text("from execution.live import hub\nhub.POLL_SECONDS = 3600\n")
    server = Server(tmp_path, DATABASE_URL=postgres_url, REDIS_URL=redis_url, PYTHONPATH=str(tmp_path))
    with closing(server), Door() as door, Redis.from_url(redis_url) as redis:
        server.env["PLANNER_TOOL_MODULES"] += ",no_polling"  # Only a broadcast can now bring an event.
        server.spawn("web")
        server.spawn("worker")
        held = door.hold("a")
        run = server.run(door.step("a"), door.step("b", needs=["a"]), output="{{ b }}")
        eventually(door.counts)
        url = f"ws://127.0.0.1:{server.port}/ws/runs/{run}/"
        with connect(url, additional_headers={"Authorization": f"Bearer {server.token}"}, proxy=None) as opened:
            heard = [json.loads(opened.recv(30))]
            eventually(lambda: redis.pubsub_channels("*group*runs"))
            held.set()
            while heard[-1]["type"] != "plan.completed":
                heard.append(json.loads(opened.recv(30)))
        assert heard == server.get(f"runs/{run}/events/")["results"]
