import json
import sys
from dataclasses import dataclass
from io import BytesIO, StringIO, TextIOWrapper

import pytest
from django.core.management import call_command

from tests import tools
from tests.planner_site.callers import spec


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Keyboard(StringIO):
    def isatty(self):
        return True


@pytest.fixture
def planner(transactional_db, namespace, monkeypatch):
    """Run a command in this process, with no server. `typed` comes from a terminal, and `piped` from a pipe."""

    def run(name, *words, typed=None, piped="", code=0):
        monkeypatch.setattr(sys, "stdin", TextIOWrapper(BytesIO(piped.encode())) if typed is None else Keyboard(typed))
        out, err, status = StringIO(), StringIO(), 0
        try:
            call_command(name.replace("-", "_"), *map(str, words), stdout=out, stderr=err)
        except SystemExit as leaving:
            status = leaving.code
        assert status == code, out.getvalue() + err.getvalue()
        return Done(status, out.getvalue(), err.getvalue())

    tools.reset()
    yield run
    tools.reset()


@pytest.fixture
def plan_file(tmp_path):
    def write(*steps, **fields):
        (path := tmp_path / "plan.json").write_text(json.dumps(spec(*steps, **fields)))
        return path

    return write
