"""Fixtures that call one tool as the engine would, without a run."""

from dataclasses import replace
from io import BytesIO
from uuid import uuid4

import pytest

from plans import files
from plans.access import Actor
from plans.files import open_among, run_files
from plans.review import problems_of
from plans.tools import ToolContext
from plans.tools.registry import tools_for


@pytest.fixture
def tool_context(namespace):
    return ToolContext(
        namespace_id=namespace.pk, plan_id=uuid4(), run_id=uuid4(), step_id="step", idempotency_key="key", timeout=20
    )


@pytest.fixture
def use(namespace, tool_context):
    """`use(tool, values, **args)` resolves the arguments' references from `values` and makes the call."""

    def call(name, values=None, /, context=None, **args):
        tool = tools_for(namespace)[name]
        return tool.call(
            tool.resolve(args, values or {}), context or replace(tool_context, idempotency_key=uuid4().hex)
        )

    return call


@pytest.fixture
def reviewed(namespace):
    """What review says of a plan of one step, as text."""

    def problems(name, /, **args):
        spec = {"goal": "A test", "inputs": {"x": {}}, "steps": [{"id": "a", "tool": name, "args": args}]}
        return "\n".join(map(str, problems_of(spec, namespace)))

    return problems


@pytest.fixture
def uploaded(namespace):
    def upload(name, content):
        data = content.encode() if isinstance(content, str) else content
        return files.upload(namespace, name, BytesIO(data), by=Actor(None))

    return upload


def open_run_file(run_id, path):
    return open_among(run_files(run_id), path)[1]
