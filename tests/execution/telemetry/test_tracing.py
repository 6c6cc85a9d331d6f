import subprocess
import sys

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.fakes.model import FakeModel
from tests.live import ROOT, Server

STEPS = [
    {"id": "each", "for_each": [1, 2], "steps": [{"id": "think", "tool": "llm", "args": {"task": "Say {{ item }}"}}]},
    {"id": "gate", "needs": "each", "tool": "probe", "args": {"name": "gate", "fail": 1}, "approval": True},
]


def collect(receiver, spans, count):
    """Read OTLP requests until there are this many spans."""
    while len(spans) < count:
        post = receiver.next()
        assert post.path == "/v1/traces"
        for resource in ExportTraceServiceRequest.FromString(post.body).resource_spans:
            assert attributes(resource.resource)["service.name"] == "planner"
            spans += [span for scope in resource.scope_spans for span in scope.spans]


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


@pytest.mark.services
def test_a_run_that_outlives_its_process_is_one_trace_of_nested_spans(tmp_path, receiver):
    spans = []
    with FakeModel() as model, Server(tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url, **model.env) as server:
        model.otherwise = "said"
        run = server.run(*STEPS)
        server.settled(run)
        server.stop()
        server.start()
        server.post(f"approvals/{server.get('approvals/')['results'][0]['id']}/decide/", decision="approve")
        collect(receiver, spans, 9)

    def lineage(span):
        label = attributes(span).get("planner.step.id", span.name)
        if not span.parent_span_id:
            return label
        parent = next(each for each in spans if each.span_id == span.parent_span_id)
        assert parent.start_time_unix_nano <= span.start_time_unix_nano <= parent.end_time_unix_nano
        return f"{lineage(parent)} > {label}"

    assert {span.trace_id.hex() for span in spans} == {run.replace("-", "")}
    by_path = {lineage(span): span for span in spans}
    call = attributes(by_path["run > each > each[1] > each[1].think > chat gpt-4o-mini"])
    assert (call["gen_ai.usage.input_tokens"], call["gen_ai.usage.output_tokens"]) == (40, 10)
    assert (call["gen_ai.operation.name"], call["gen_ai.request.model"]) == ("chat", "gpt-4o-mini")
    assert attributes(by_path["run > gate"])["gen_ai.tool.name"] == "probe"
    assert [path for path, span in by_path.items() if "gate broke" in span.status.message] == ["run > gate", "run"]


@pytest.mark.services
def test_a_command_sends_its_spans_before_it_exits(tmp_path, receiver):
    installation, spans = Server(tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url), []
    installation.planner("run", "-", "--yes", input="S1: @RESPOND (done)")
    collect(receiver, spans, 2)
    assert sorted(span.name for span in spans) == ["run", "step S1"]


def test_without_the_variables_nothing_of_it_loads(tmp_path):
    code = (
        "import django, sys; django.setup(); print([m for m in sys.modules if 'opentelemetry' in m or 'tracing' in m])"
    )
    env = Server(tmp_path).env | {"DJANGO_SETTINGS_MODULE": "planner_site.settings"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, cwd=ROOT, text=True) == "[]\n"


LEAVE_WITH_A_TASK_UNDER_WAY = """
import django, uuid
django.setup()
from planner_site.server import background
from plans.llm.calls import observed
from plans.models import Charge
with observed(Charge(plan_id=uuid.uuid4(), model="last"), "http://127.0.0.1"):
    background.state.active_requests.add(background.leave)
background.leave()
raise SystemExit(1)
"""


@pytest.mark.services
def test_a_worker_that_leaves_a_task_behind_sends_its_last_spans(tmp_path, receiver):
    env = Server(tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url, DJANGO_SETTINGS_MODULE="planner_site.settings").env
    subprocess.run([sys.executable, "-c", LEAVE_WITH_A_TASK_UNDER_WAY], env=env, cwd=ROOT, check=True)
    collect(receiver, spans := [], 1)
    assert [span.name for span in spans] == ["chat last"]
