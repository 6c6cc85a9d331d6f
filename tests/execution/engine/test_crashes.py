"""Real servers, really killed."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks import chaos
from tests.fakes.door import Door
from tests.live import Server, eventually


def steps_of(run):
    return {step["id"]: step["status"] for step in run["steps"]}


def test_c1_a1_a_killed_server_resumes_at_once_and_repeats_no_write(tmp_path):
    with Door() as door, Server(tmp_path, PLANNER_LEASE_SECONDS="600") as server:

        def chain(effect):
            door.hold(f"{effect}-b")
            a, b, c = (f"{effect}-{name}" for name in "abc")
            return server.run(
                door.step("a", "write", a), door.step("b", effect, b, "{{ a }}"), door.step("c", "write", c, "{{ b }}")
            )

        runs = {effect: chain(effect) for effect in ("read", "idempotent", "write")}
        gated = server.run(
            door.step("before"),
            door.step("gate", note="{{ before }}", approval=True),
            output="{{ before }}, {{ gate }}",
        )
        eventually(lambda: all(door.knocks[f"{effect}-b"] for effect in runs))
        assert server.settled(gated)["status"] == "waiting"
        server.kill()
        server.start()

        assert [server.settled(runs[effect])["status"] for effect in runs] == ["completed", "completed", "waiting"]
        assert steps_of(server.settled(runs["write"])) == {"a": "completed", "b": "unknown", "c": "pending"}
        for run, decision in [
            (runs["write"], {"decision": "done", "value": "by hand"}),
            (gated, {"decision": "approve"}),
        ]:
            [approval] = server.get("approvals/", run=run)["results"]
            server.post(f"approvals/{approval['id']}/decide/", **decision)
            assert server.settled(run)["status"] == "completed"
        assert server.settled(gated)["output"] == "before answered, gate answered"
        assert {name: count for name, count in door.counts().items() if count != 1} == {"read-b": 2, "idempotent-b": 2}
        assert len(set(door.knocks["idempotent-b"])) == 1
        assert door.knocks["write-c"][0].body == b"'by hand'"

        # Ctrl-C lets the write in hand finish, and leaves the rest for the next start.
        held = door.hold("slow")
        run = server.run(door.step("slow", "write"), door.step("next", "write", note="{{ slow }}"))
        eventually(lambda: door.knocks["slow"])
        server.process.send_signal(signal.SIGINT)
        eventually(lambda: "Stopping" in server.log())
        held.set()
        assert (server.process.wait(60), "Traceback" in server.log()) == (0, False)
        server.start()
        assert (server.settled(run)["status"], door.counts()["slow"], door.counts()["next"]) == ("completed", 1, 1)


@pytest.mark.services
def test_c6_a_frozen_worker_wakes_to_find_its_run_finished(tmp_path, postgres_url, redis_url):
    server = Server(tmp_path, DATABASE_URL=postgres_url, REDIS_URL=redis_url, PLANNER_LEASE_SECONDS="3")
    with Door() as door, closing(server):
        _, frozen, held = server.spawn("web"), server.spawn("worker"), door.hold("a")
        run = server.run(door.step("a"), door.step("b", "write", needs=["a"]))
        eventually(lambda: door.knocks["a"])
        frozen.send_signal(signal.SIGSTOP)
        held.set()
        server.spawn("worker")
        finished = server.settled(run), server.get(f"runs/{run}/events/")
        frozen.send_signal(signal.SIGCONT)
        assert server.stop(frozen) == 0
        assert (server.settled(run), server.get(f"runs/{run}/events/")) == finished
        assert (finished[0]["status"], door.counts()) == ("completed", {"a": 2, "b": 1})


@pytest.mark.services
@pytest.mark.timeout(400)
@pytest.mark.parametrize("mode", ["services", "embedded"])
def test_c5_chaos_loses_and_repeats_nothing(mode):
    assert chaos.trial(mode, runs=20, faults=6 if mode == "services" else 3, seed=1)["violations"] == []


@pytest.mark.services
def test_machines_that_start_together_migrate_one_at_a_time(tmp_path, postgres_url):
    def add(name):
        return Server(tmp_path / name, DATABASE_URL=postgres_url).planner("adduser", name, "--role", "viewer").stdout

    with ThreadPoolExecutor() as pool:
        assert all(name in said for name, said in zip("xy", pool.map(add, "xy"), strict=True))
