"""Shorthand for writing plans and reading runs."""

from execution.approvals import decide
from plans.models import Event


def step(id, tool="probe", *, value=None, fail=0, name=None, **fields):
    args = {"name": name or id} | ({"value": value} if value is not None else {}) | ({"fail": fail} if fail else {})
    return {"id": id, "tool": tool, "args": args, **fields}


def call(id, tool, args, **fields):
    return {"id": id, "tool": tool, "args": args, **fields}


def statuses(run):
    return {each.key: each.status for each in run.steps()}


def row(run, key):
    return run.step_runs.get(key=key)


def events(run):
    found = list(Event.objects.filter(run_id=run.pk).order_by("seq"))
    assert [event.seq for event in found] == list(range(1, len(found) + 1))
    return [event.type for event in found]


def asked(run):
    return {approval.step_id: approval for approval in run.approvals.open()}


def answer(run, key, by, decision="approve", **more):
    decide(asked(run)[key], decision, by=by, **more)
    return run
