"""Schemathesis on every operation, aimed at things that exist. `FUZZ_EXAMPLES=100` makes a longer run."""

import os

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.planner_site.callers import spec, undone

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))
CHECKS = [not_a_server_error, checks.status_code_conformance, checks.response_schema_conformance]
CHECKS += [checks.content_type_conformance]


def things(path, ids):
    """The ids that fit a path."""
    kind = path.split("/")[3].replace("ies", "ys").removesuffix("s")
    return [ids[name] for name in {"plan": ["draft", "plan"], "run": ["failed", "run"]}.get(kind, [kind])]


def aim(case, data, ids):
    """Mix real values in among the generated ones, which name nothing and so would get no further than a 404."""
    real = {"namespace": "default", "plan": ids["plan"], "run": ids["run"], "ids": [ids["approval"]], "spec": spec()}
    real |= {"version": 1, "number": 1, "step": "broken", "decision": "approve", "cron": "@daily", "timezone": "UTC"}
    # Whatever is generated, the server waits for nothing, and calls nothing but the test's own receiver.
    fixed = {"wait": 0, "url": ids["receiver"], "template": "split-a-bill"}
    if "{id}" in case.path:
        real["id"] = data.draw(st.sampled_from(things(case.path, ids)))
    case.query = {"wait": 0} | (case.query or {})
    for part in case.path_parameters, case.query, case.body:
        for name in list(part) if isinstance(part, dict) else ():
            if name in fixed or (name in real and data.draw(st.integers(0, 4)) < 4):
                part[name] = (real | fixed)[name]


@pytest.mark.services
def test_schemathesis_finds_no_500_and_no_reply_that_breaks_the_schema(world, monkeypatch):
    monkeypatch.setattr(type(connection._connections["default"]), "close_if_unusable_or_obsolete", lambda _: None)
    callers, ids = world
    schema, statuses = schemathesis.openapi.from_wsgi("/api/v1/schema/", WSGIHandler()), {}
    for operation in (each.ok() for each in schema.get_all_operations()):
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])

        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(case=cases, data=st.data())
        def call(case, data):
            aim(case, data, ids)
            with undone():
                reply = case.call_and_validate(headers=callers["admin"].headers, checks=CHECKS)
            statuses.setdefault(case.operation.label, set()).add(reply.status_code)

        call()
    assert sum(min(each) < 300 for each in statuses.values()) > 0.6 * len(statuses) > 40
