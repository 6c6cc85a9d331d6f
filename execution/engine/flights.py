"""Work that a run has on tool threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Literal

from execution.rules.calls import Attempt, Result
from execution.rules.flow import Check
from plans.tools import ToolContext

type Job = Attempt | list[Check] | Literal["answer", "replan"]


@dataclass(slots=True, eq=False)
class Flight:
    job: Job
    work: Callable[[ToolContext], Result]
    context: ToolContext
    #: How many budget decisions the run had seen when it set off.
    budget_decisions: int
    deadline: float = float("inf")
    #: The run is being cancelled, or the worker is stopping, and has brought the deadline forward.
    hurried: bool = False

    @property
    def repeatable(self) -> bool:
        return not isinstance(self.job, Attempt) or self.job.tool.effect_of(self.job.args).repeatable


class Flights:
    def __init__(self) -> None:
        self.out: set[Flight] = set()
        #: Kept until they commit, so that a reload can take them again.
        self.landed: list[tuple[Flight, Result]] = []
        self.next_deadline = float("inf")

    def keys(self) -> set[str]:
        every = (*self.out, *(flight for flight, _ in self.landed))
        return {flight.job.key for flight in every if isinstance(flight.job, Attempt)}

    def checks(self) -> Iterator[Flight]:
        return (flight for flight in self.out if isinstance(flight.job, list))

    def launch(self, flight: Flight) -> None:
        flight.deadline = monotonic() + flight.context.timeout
        self.next_deadline = min(self.next_deadline, flight.deadline)
        self.out.add(flight)

    def land(self, flight: Flight, result: Result) -> None:
        """Take a result, unless the flight has been given up."""
        if flight in self.out:
            self.out.remove(flight)
            result.cost, result.tokens = flight.context.cost, flight.context.tokens
            result.untrusted = flight.context.untrusted
            self.landed.append((flight, result))

    def hurry(self, seconds: float) -> None:
        """Give up soon on whatever can be repeated. A write is always awaited: its outcome matters."""
        for flight in self.out:
            if flight.repeatable and not flight.hurried:
                flight.hurried, flight.deadline = True, min(flight.deadline, monotonic() + seconds)
                self.next_deadline = min(self.next_deadline, flight.deadline)

    def expire(self) -> None:
        now = monotonic()
        if now < self.next_deadline:
            return
        for flight in [flight for flight in self.out if flight.deadline <= now]:
            flight.context.cancelled.set()
            flight.context.abandoned.set()
            message = f"It timed out after {flight.context.timeout:g} s."
            self.land(flight, Result("abandoned" if flight.hurried else "cut_off", message=message))
        self.next_deadline = min((flight.deadline for flight in self.out), default=float("inf"))

    def signal_cancel(self) -> None:
        for flight in self.out:
            flight.context.cancelled.set()
