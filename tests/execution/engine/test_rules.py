"""Random graphs, run by the rules in random order with restarts, against a model written from the manual alone."""

import json
from copy import copy
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from execution.rules.calls import Calls, Result
from execution.rules.endings import ending
from execution.rules.flow import Flow
from execution.rules.records import UNREAD, Changes, Mark
from execution.rules.setting import Setting
from execution.runs import start_run
from plans.format.graph import Graph
from plans.format.spec import parse
from plans.tools.registry import installed
from tests import tools
from tests.execution.engine.steps import answer, asked, statuses, step


@st.composite
def graphs(draw, retries=1):
    """Each step: what it needs, what it references (plainly, or with ??), and how it will behave."""
    nodes = []
    for number in range(draw(st.integers(1, 8))):
        earlier = st.lists(st.sampled_from([f"s{n}" for n in range(number)]), max_size=2) if number else st.just([])
        node = {"id": f"s{number}", "needs": draw(earlier), "uses": draw(earlier)[:1], "maybe": draw(earlier)[:1]}
        waits = node["needs"] + node["uses"] + node["maybe"]
        node["trigger"] = draw(st.sampled_from(["success", "success", "always", *(["failure"] if waits else [])]))
        node["when"] = draw(st.sampled_from([None, None, True, False]))
        node["gate"] = draw(st.sampled_from([None, None, "approve", "deny"]))
        node["fails"], node["retries"] = draw(st.sampled_from([0, 0, 0, 1, 2])), draw(st.integers(0, retries))
        node["on_failure"] = draw(st.sampled_from(["fail", "fail", "continue"]))
        node["items"] = draw(st.sampled_from([None, None, None, [], [1, 2]]))
        nodes.append(node)
    return nodes


def steps_of(nodes):
    for node in nodes:
        value = [
            node["id"],
            *(f"{{{{ {name} }}}}" for name in node["uses"]),
            *(f"{{{{ {name} ?? 0 }}}}" for name in node["maybe"]),
        ]
        fields = {name: node[name] for name in ("needs", "trigger", "retries", "on_failure")}
        fields |= {"approval": bool(node["gate"]), "when": node["when"], "for_each": node["items"]}
        name = node["id"] + ("/{{ item }}" if node["items"] is not None else "")
        yield step(node["id"], name=name, value=value, fail=node["fails"], **fields)


def expected(nodes):
    """The run's status, and each step's status and output."""
    state, values = {}, {}
    for node in nodes:
        before = [state[name] for name in node["needs"] + node["uses"] + node["maybe"]]
        stopped = "blocked" if {"failed", "blocked"} & set(before) else "skipped"
        goes = {
            "success": not before or (stopped != "blocked" and bool({"completed", "tolerated"} & set(before))),
            "failure": bool({"failed", "tolerated"} & set(before)),
            "always": True,
        }[node["trigger"]]
        lacking = [state[name] for name in node["uses"] if name not in values]
        if not goes:
            state[node["id"]] = stopped
        elif node["when"] is False:
            state[node["id"]] = "skipped"
        elif lacking:
            state[node["id"]] = "blocked" if lacking[0] in ("failed", "blocked") else "skipped"
        elif node["items"] != [] and (node["gate"] == "deny" or node["fails"] > node["retries"]):
            state[node["id"]] = "tolerated" if node["on_failure"] == "continue" else "failed"
        else:
            value = [
                node["id"],
                *(values[name] for name in node["uses"]),
                *(values.get(name, 0) for name in node["maybe"]),
            ]
            state[node["id"]], values[node["id"]] = (
                "completed",
                value if node["items"] is None else [value] * len(node["items"]),
            )
    shown = {name: {"blocked": "skipped", "tolerated": "failed"}.get(each, each) for name, each in state.items()}
    return "failed" if "failed" in state.values() else "completed", shown, values


class Simulation:
    """Plays the driver's part, with a dictionary for a database."""

    def __init__(self, nodes):
        self.nodes = {node["id"]: node for node in nodes}
        graph = Graph(parse({"goal": "g", "steps": list(steps_of(nodes))}))
        self.setting = Setting(graph, installed(), {}, json.loads, lambda value: (value, json.dumps(value)))
        self.disk, self.gates, self.failed, self.done = {}, [], [], []
        self.changes = Changes(datetime(2030, 1, 1, tzinfo=UTC))
        self.restart()

    def restart(self):
        """As after a crash: what was in flight is lost."""
        self.flow = Flow(self.setting, {key: copy(record) for key, record in self.disk.items()}, self.changes)
        self.calls, self.out = Calls(self.flow), []

    def commit(self):
        for key, record in self.changes.records.items():
            self.disk[key] = copy(record)
            self.disk[key].value = UNREAD
        self.gates += self.changes.requests
        self.changes.records, self.changes.requests = {}, []

    def play(self, random):
        while True:
            self.changes.now += timedelta(seconds=1)
            self.out += self.calls.start(100)
            self.commit()
            moves = [self.land] * len(self.out) + [self.check] * len(self.flow.checks) + [self.decide] * len(self.gates)
            if moves and random.random() < 0.1:
                self.restart()
            elif moves:
                random.choice(moves)(random)
            elif not self.calls.timers:
                return ending(self.flow)

    def land(self, random):
        attempt = self.out.pop(random.randrange(len(self.out)))
        if self.failed.count(attempt.key) < attempt.args.get("fail", 0):
            self.failed.append(attempt.key)
            self.calls.deliver(attempt, Result("failed", message="broke"))
        else:
            self.done.append(attempt.key)
            self.calls.deliver(attempt, Result("done", attempt.args["value"], json.dumps(attempt.args["value"])))

    def check(self, random):
        check = self.flow.checks.popleft()
        self.flow.checked(check.key, check.expression == "True")

    def decide(self, random):
        gate = self.gates.pop(random.randrange(len(self.gates)))
        record = self.disk[gate.step_id]
        if self.nodes[record.step]["gate"] == "approve":
            record.approved_digest = gate.digest
            self.changes.move(record, "pending")
        else:
            self.changes.move(record, "failed", "Denied.", mark=Mark.FINAL)
        self.commit()
        self.restart()


@settings(max_examples=300)
@given(graphs(), st.randoms(use_true_random=True))
def test_the_rules_agree_with_the_model(nodes, random):
    simulation = Simulation(nodes)
    end, top = simulation.play(random), [simulation.disk[node["id"]] for node in nodes]
    values = {record.key: json.loads(record.stored_output) for record in top if record.status == "completed"}
    assert (end.status, {record.key: record.status for record in top}, values) == expected(nodes)
    assert len(simulation.done) == len(set(simulation.done))


def test_the_engine_agrees_with_the_model(approved, approver, settle):
    @settings(max_examples=25)
    @given(graphs(retries=0))
    def agrees(nodes):
        tools.reset()
        run = settle(start_run(approved(*steps_of(nodes)), by=approver))
        while gates := asked(run):
            key = min(gates)
            run = settle(answer(run, key, approver, nodes[int(key[1])]["gate"]))
        top = [each for each in run.steps() if "[" not in each.key]
        values = {each.key: each.output for each in top if each.status == "completed"}
        assert (run.status, {each.key: statuses(run)[each.key] for each in top}, values) == expected(nodes)

    agrees()
