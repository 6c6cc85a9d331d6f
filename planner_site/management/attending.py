"""Commands that stay with a draft or a run, and put its questions to the person at the terminal."""

import json
import math
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import QuerySet

from execution import approvals, runs
from execution.models import Approval, Run
from execution.waiting import wait_for_plan
from planner_site.following import follow_run
from planner_site.management.arguments import names_a_file, read_file, typed
from planner_site.management.base import PlannerCommand
from planner_site.presenters.insight import present_effects
from planner_site.presenters.plans import present_diff, present_plan, report_plan
from planner_site.presenters.runs import APPROVALS, present_approval, present_run
from planner_site.presenters.values import link
from planner_site.server.local import working
from planner_site.terminal.plans import show_diff, show_plan
from planner_site.terminal.runs import show_answer, show_approval, show_event
from plans.errors import Conflict, Invalid
from plans.format.inputs import complete_inputs
from plans.format.previews import short
from plans.importing import import_plan
from plans.models import Event, Namespace, Plan
from plans.planning.drafting import answer_question, draft_plan
from plans.review import approve_plan

#: The exit status when nothing is wrong, but the work waits for a person.
NEEDS_A_PERSON = 3
_YES, _NO = ("y", "yes"), ("n", "no")


class AttendingCommand(PlannerCommand):
    def execute(self, *args: Any, **options: Any) -> None:
        with ExitStack() as self._held:
            super().execute(*args, **options)

    @cached_property
    def _worker(self) -> object:
        return self._held.enter_context(working())

    def work(self) -> None:
        """From here on, do the work in this process if no server does. Call it before starting any."""
        self._worker  # noqa: B018

    def plan_from(self, text: str, namespace: Namespace, context: str = "", form: str = "plan") -> Plan:
        """Import the file that the text names, or draft a plan for it as a goal."""
        if names_a_file(text):
            return import_plan(namespace, read_file(text), by=self.by, format="ltp" if form == "ltp" else None)
        self.work()
        self.say("Drafting a plan…")
        return self.drafted(draft_plan(namespace, text, by=self.by, context=context, form=form))

    def drafted(self, plan: Plan) -> Plan:
        plan = wait_for_plan(plan, math.inf)
        while (question := present_plan(plan)["question"]) and (answer := self.ask(question)):
            plan = wait_for_plan(answer_question(plan, answer, by=self.by), math.inf)
        return plan

    def review_text(self, plan: Plan) -> str:
        return show_plan(present_plan(plan), present_effects(plan))

    def present(self, plan: Plan) -> None:
        """Print a plan as the result, and fail unless it is fit for approval."""
        self.report(report := report_plan(plan), lambda _: self.review_text(plan))
        if report["question"] or report["errors"] or not report["spec"]:
            self.say(f"\nGo on at {report['url']}")
            sys.exit(NEEDS_A_PERSON if report["question"] else 1)
        if plan.status == Plan.Status.DRAFT:
            self._point_to_approval(plan)

    def _point_to_approval(self, plan: Plan) -> None:
        self.say(f"\nApprove it with `planner approve {short(plan.pk)}`, or at {link(plan.get_absolute_url())}")

    def review_and_run(self, plan: Plan, pairs: Sequence[tuple[str, str]], yes: bool) -> None:
        shown = present_plan(plan)
        if shown["errors"] or shown["question"] or not plan.current:
            self.present(plan)
        self.say(f"{self.review_text(plan)}\n")
        inputs = self.inputs_for(plan, pairs)
        if (answer := "yes" if yes else self.prompt("Approve and run this plan? [y/N]")) is None:
            if self.json:
                self.report(report_plan(plan), str)
            self.say("\nNobody answered, so nothing ran. --yes approves in advance.")
            self._point_to_approval(plan)
            sys.exit(NEEDS_A_PERSON)
        if answer.lower() not in _YES:
            raise Conflict(f"Nothing ran. The draft is kept: {shown['url']}")
        plan = approve_plan(plan, shown["version"], by=self.by)
        self.work()
        self.conclude(self.attend_own(runs.start_run(plan, by=self.by, inputs=inputs, version=plan.current)))

    def inputs_for(self, plan: Plan, pairs: Sequence[tuple[str, str]]) -> dict[str, Any]:
        if not plan.current or plan.current.errors:
            return {}  # Starting the run says what is wrong.
        spec = plan.current.graph.spec
        texts = dict(pairs)
        for name, schema in spec.inputs.items():
            if name not in texts and "default" not in schema:
                about = schema.get("description") or schema.get("type") or "any value"
                if (answer := self.ask(f"{name} ({about}):")) is not None:
                    texts[name] = answer
        inputs = {name: typed(text, spec.inputs.get(name)) for name, text in texts.items()}
        complete_inputs(spec, inputs)
        return inputs

    def attend_own(self, run: Run) -> Run:
        """Attend a run that this command started, so that Ctrl-C cancels it and it doesn't go on unseen."""
        try:
            return self.attend(run)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            self.say("\nCancelling once the steps in flight end. Ctrl-C again leaves at once.")
            return follow_run(runs.cancel_run(run, by=self.by))

    def attend(self, run: Run, after: int = 0, past_people: bool = False) -> Run:
        """Show the run's progress until it ends, or waits for something that nobody here decides."""
        self.work()
        while True:
            run = follow_run(run, self._tell, after=after, past_people=past_people)
            after = run.last_seq
            waiting = APPROVALS.filter(run=run, decided_at=None).order_by("created_at")
            if run.status != Run.Status.WAITING or not sys.stdin.isatty():
                return run
            if not [each for each in waiting if self._put_to_person(each)]:
                return run

    def conclude(self, run: Run) -> None:
        """Print the answer, or exit with why there is none."""
        if self.json or run.status == Run.Status.COMPLETED:
            self.report(present_run(run, steps=self.json), show_answer)
        self.exit_for(run)

    def exit_for(self, run: Run) -> None:
        if run.status != Run.Status.COMPLETED:
            self.explain(run)
            sys.exit(1 if run.status in Run.ENDED else NEEDS_A_PERSON)

    def explain(self, run: Run) -> None:
        self.say(f"\nRun {short(run.pk)}: {run.status}. {run.error}".rstrip())
        waiting = list(APPROVALS.filter(run=run).open().order_by("created_at"))
        for approval in waiting:
            self._show(approval)
        if waiting:
            self.say(f"\nDecide with `planner approve {short(waiting[0].pk)}` or `planner deny`.")

    def _show(self, approval: Approval) -> None:
        self.say(f"\n{show_approval(present_approval(approval))}")
        if approval.proposed:
            self.say(show_diff(present_diff(approval.run.version, approval.proposed)))

    def _tell(self, events: QuerySet[Event]) -> None:
        colours = {"completed": self.style.SUCCESS, "failed": self.style.ERROR, "requested": self.style.WARNING}
        colours = colours if self.stderr.isatty() else {}
        rows: Any = events.values_list("type", "run_id", "step_id", "message", "data")
        # An approval's event and its step's say the same.
        rows = [min(alike, key=itemgetter(0)) for _, alike in groupby(rows, lambda row: (row[2], row[3] or row[0]))]
        lines = [colours.get(row[0].rpartition(".")[2], str)(show_event(*row)) for row in rows]
        self.stderr.write("\n".join(lines), style_func=str)

    def _put_to_person(self, approval: Approval) -> bool:
        """Say whether it got decided."""
        self._show(approval)
        while choice := self._choice(approval):
            try:
                approvals.decide(approval, choice[0], by=self.by, value=choice[1])
            except Invalid as refusal:
                self.say(str(refusal))
                continue
            except Conflict as refusal:  # Someone else was quicker.
                self.say(str(refusal))
            return True
        return False

    def _choice(self, approval: Approval) -> tuple[str, Any] | None:
        if approval.kind in (Approval.Kind.QUESTION, Approval.Kind.MANUAL):
            choices = (approval.schema or {}).get("enum")
            answer = self.ask(
                f"Your answer{f', one of {json.dumps(choices)}' if choices else ''} (Enter leaves it open):"
            )
            return ("approve", typed(answer, approval.schema)) if answer else None
        if approval.kind == Approval.Kind.UNKNOWN:
            answer = self.ask("Was it done? [done/retry/fail, Enter leaves it open]")
            return (answer.lower(), None) if answer else None
        answer = (self.ask("Approve? [y/n, Enter leaves it open]") or "").lower()
        return ("approve", None) if answer in _YES else ("deny", None) if answer in _NO else None
