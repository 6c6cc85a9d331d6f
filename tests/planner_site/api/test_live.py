"""The API of a real server."""

import asyncio

import httpx2
import psutil
import pytest

from tests.fakes.door import Door
from tests.live import Server, eventually
from tests.planner_site.callers import ECHO

pytestmark = pytest.mark.services
WAITERS = 100


def waits(server, run):
    """Requests that wait for this run: half of them through the API, and half through MCP."""
    call = {"name": "get_run", "arguments": {"run_id": run, "wait": True}}
    rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    headers = {"Authorization": f"Bearer {server.token}", "Accept": "application/json, text/event-stream"}
    return (
        WAITERS
        // 2
        * [
            httpx2.Request("GET", f"{server.url}/api/v1/runs/{run}/?wait=600", headers=headers),
            httpx2.Request("POST", f"{server.url}/mcp", json=rpc, headers=headers),
        ]
    )


def test_callers_who_wait_hold_up_no_other_call_and_no_stop_and_may_leave(tmp_path):
    def all_have_left():
        eventually(lambda: threads() < idle + WAITERS * 0.15)

    async def wait_while(run, action):
        async with httpx2.AsyncClient(timeout=None, limits=httpx2.Limits(max_connections=None)) as client:
            await asyncio.to_thread(all_have_left)
            pending = [asyncio.ensure_future(client.send(each)) for each in waits(server, run)]
            await asyncio.to_thread(eventually, lambda: threads() > idle + WAITERS * 0.9)
            await action(pending)
            return await asyncio.gather(*pending, return_exceptions=True)

    async def leave(pending):
        for each in pending:
            each.cancel()
        await asyncio.to_thread(all_have_left)

    async def work_then_release(pending):
        assert (await asyncio.to_thread(lambda: server.settled(server.run(ECHO))))["output"] == "echo"
        assert not any(each.done() for each in pending)
        first.set()

    async def stop(pending):
        server.process.terminate()
        await asyncio.to_thread(eventually, lambda: "Stopping once" in server.log())
        second.set()

    with Door() as door, Server(tmp_path) as server:
        threads = psutil.Process(server.process.pid).num_threads
        first, second, run = door.hold("first"), door.hold("second"), server.run(door.step("first"))
        idle = threads()
        asyncio.run(wait_while(run, leave))
        assert all("first answered" in reply.text for reply in asyncio.run(wait_while(run, work_then_release)))
        asyncio.run(wait_while(server.run(door.step("second")), stop))
        assert server.process.wait(60) == 0
