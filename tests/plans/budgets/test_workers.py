"""One budget across worker processes."""

import threading
from contextlib import closing
from decimal import Decimal

import psycopg
import pytest

from tests.fakes.model import FakeModel, Reply
from tests.live import Server, eventually

USAGE = {"prompt_tokens": 10, "completion_tokens": 1000}
LIMIT = Decimal("0.3")


@pytest.mark.services
def test_m5_two_workers_on_postgresql_share_a_budget_for_three_though_one_is_killed(tmp_path, postgres_url, redis_url):
    env = {
        "DATABASE_URL": postgres_url,
        "REDIS_URL": redis_url,
        "PLANNER_LEASE_SECONDS": "4",
        "PLANNER_MODEL_PRICE": "0,100",
    }
    seen, replying = [], threading.Event()

    def booked():
        with psycopg.connect(postgres_url) as database:
            return database.execute("SELECT sum(cost) FROM plans_charge").fetchone()[0]

    def reply(_):
        seen.append(booked())
        return Reply("Busy", status=503) if len(seen) == 1 else Reply("Hi", usage=USAGE, hold=replying)

    def start(calls):
        args = {"task": "Think", "max_tokens": 1000}
        return server.run({"id": "t", "tool": "llm", "args": args, "for_each": list(range(calls))}, output="{{ t }}")

    with FakeModel() as model, closing(Server(tmp_path, **env, **model.env)) as server:
        model.otherwise = reply
        server.spawn("web")
        server.post("budgets/", namespace="default", max_cost=str(LIMIT))
        doomed = server.spawn("worker")
        runs = [start(1)]
        model.wait_for_requests(2)  # The first worker has tried again, and holds a third of the budget.
        server.spawn("worker")
        server.spawn("beat")
        runs += [start(calls) for calls in (4, 5, 5, 5)]
        model.wait_for_requests(4)
        server.kill(doomed)
        replying.set()
        eventually(lambda: all(server.settled(run)["status"] == "waiting" for run in runs))
        assert {approval["kind"] for approval in server.get("approvals/")["results"]} == {"budget"}
        assert (len(model.requests), max(seen), booked()) == (4, LIMIT, LIMIT)
        with psycopg.connect(postgres_url) as database:
            assert database.execute("SELECT counted_cost FROM plans_budget WHERE run_id IS NULL").fetchone() == (LIMIT,)
