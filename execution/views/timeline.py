"""A run's steps as the page lists them, each with its bar on a shared time axis."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import accumulate

from django.utils import timezone

from execution.models import Run, StepRun
from execution.views.axis import Axis
from plans.format.spec import every_step
from plans.format.tooling import WAITING_TOOLS

Status = StepRun.Status
#: Most in need of attention first. A step inside a loop has many rows, and the graph shows the first of these.
_URGENCY = ["unknown", "failed", "waiting", "running", "pending", "completed", "cancelled", "skipped", "replaced"]
_DONE = ["completed", "skipped", "failed", "unknown", "cancelled"]


@dataclass(frozen=True)
class Line:
    step: StepRun
    description: str
    #: Percentages of the axis; empty for a step that hasn't started.
    left: str = ""
    width: str = ""
    seconds: float | None = None

    @property
    def depth(self) -> int:
        return min(self.step.key.count(".") + self.step.key.count("["), 4)


class Timeline:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.steps = _steps(run, run.last_seq)
        self.counts = Counter(str(step.status) for step in self.steps)
        self.total = len(self.steps) - self.counts["replaced"]
        self.start = min((step.started_at for step in self.steps if step.started_at), default=run.created_at)
        moments = (step.finished_at or step.started_at or self.start for step in self.steps)
        self.end: datetime = timezone.now() if self.counts["running"] else max(moments, default=self.start)
        self.seconds = (self.end - self.start).total_seconds()
        self.axis = Axis(self.start.timestamp(), self.end.timestamp(), self._work())

    def lines(self, steps: list[StepRun]) -> list[Line]:
        descriptions = {step["id"]: step.get("description", "") for step in every_step(self.run.version.spec["steps"])}
        return [self._line(step, "" if step.key.endswith("]") else descriptions.get(step.step, "")) for step in steps]

    def statuses(self) -> dict[str, str]:
        """The status of each of the graph's nodes."""
        own = (step for step in self.steps if step.key.rpartition(".")[2] == step.step)
        return {step.step: step.status for step in sorted(own, key=lambda step: -_URGENCY.index(step.status))}

    def tally(self) -> list[tuple[str, int]]:
        return [(status, self.counts[status]) for status in _URGENCY if self.counts[status]]

    def segments(self) -> list[tuple[str, int, int]]:
        """The progress bar's parts: status, start and length, in steps."""
        shown = [status for status in (*_DONE, "waiting", "running") if self.counts[status]]
        lengths = [self.counts[status] for status in shown]
        return list(zip(shown, accumulate(lengths, initial=0), lengths, strict=False))

    def _line(self, step: StepRun, description: str) -> Line:
        if step.started_at is None:
            return Line(step, description)
        began, ended = step.started_at.timestamp(), (step.finished_at or self.end).timestamp()
        left = self.axis.place(began)
        width = max(self.axis.place(ended) - left, 1.5)
        seconds = max(ended - began, 0) if step.finished_at or step.status == Status.RUNNING else None
        return Line(step, description, f"{min(left, 100 - width):.2f}%", f"{width:.2f}%", seconds)

    def _work(self) -> Iterator[tuple[float, float]]:
        """When calls were in flight. A loop or a group is only the span of its calls, waits included."""
        loops = {step.key.rpartition("[")[0] for step in self.steps if step.key.endswith("]")}
        for step in self.steps:
            if step.started_at and step.tool and step.tool not in WAITING_TOOLS and step.key not in loops:
                ended = step.finished_at or (self.end if step.status == Status.RUNNING else step.started_at)
                yield step.started_at.timestamp(), ended.timestamp()


@lru_cache(maxsize=8)
def _steps(run: Run, last_seq: int) -> list[StepRun]:
    """Every change to a run adds an event, so all who watch it at the same event can share one reading."""
    return run.steps(only=["run", "key", "step", "tool", "status", "attempts", "started_at", "finished_at"])
