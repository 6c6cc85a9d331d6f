"""Liking plans, and finding the past plans that resemble a goal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from plans.access import Actor
from plans.errors import Conflict
from plans.events import audit
from plans.models import Event, GoalTerm, GoalVector, Like, Namespace, Plan, Role
from plans.planning.likeness import overlap
from plans.relevance import words

#: How alike two goals must be to teach anything, and to offer the old plan in place of a new one.
RELATED, CLOSE = 0.15, 0.8
#: These bound a search, however many plans there are.
MOST_TERMS, PLANS_PER_TERM, CANDIDATES, RECENT_RUNS = 32, 60, 40, 10


@dataclass(frozen=True)
class Similar:
    plan: Plan
    #: From 0 to 1.
    score: float
    liked: bool
    #: Whether a recent run of its current version completed.
    succeeded: bool
    #: The error of its latest finished run, if that failed.
    failure: str
    #: Whether that run saw untrusted output, which its error may then quote.
    untrusted: bool

    @property
    def exemplary(self) -> bool:
        return self.liked or (self.succeeded and not self.failure)

    @property
    def close(self) -> bool:
        """Worth offering for reuse. Never enough to run unasked: "delete the report" is close to "send the report"."""
        return self.exemplary and self.score >= CLOSE


@transaction.atomic
def like_plan(plan: Plan, *, by: Actor, liked: bool = True) -> Plan:
    """Make a plan an example for the planner, or take that back."""
    by.require(Role.AUTHOR, plan.namespace_id)
    if not liked:
        if plan.likes.filter(user=by.user).delete()[0]:
            audit(plan, "plan.unliked", "Took back a like.", by=by)
    elif plan.current is None or plan.current.errors:
        raise Conflict("Only a valid plan can be liked, since it becomes an example for others.")
    elif Like.objects.get_or_create(plan=plan, user=by.user)[1]:
        audit(plan, "plan.liked", "Liked the plan.", by=by)
    return plan


def similar_plans(namespace: Namespace, goal: str, *, limit: int = 5, exclude: Plan | None = None) -> list[Similar]:
    """The liked, successful and failed plans of a namespace whose goals are most like this one, best first."""
    scores = _by_words(namespace.pk, goal)
    if settings.PLANNER_EMBEDDING_MODEL:
        from plans.embeddings import nearest  # An optional extra, and slow to load.

        for pk, score in nearest(namespace.pk, goal, CANDIDATES).items():
            scores[pk] = max(score, scores.get(pk, 0))
    best = [pk for pk in sorted(scores, key=scores.__getitem__, reverse=True) if not exclude or pk != exclude.pk]
    liked = set(Like.objects.filter(plan__in=best).values_list("plan_id", flat=True))
    plans = Plan.objects.exclude(status=Plan.Status.REJECTED).exclude(current=None).in_bulk(best)
    found: list[Similar] = []
    for plan in (plans[pk] for pk in best if pk in plans):
        similar = Similar(plan, scores[plan.pk], plan.pk in liked, *_record(plan))
        if similar.exemplary or similar.failure:
            found.append(similar)
            if len(found) == limit:
                break
    return found


def _record(plan: Any) -> tuple[bool, str, bool]:
    """How a plan's latest real runs ended. Reading it here keeps all learning off the engine's path."""
    runs = plan.runs.filter(rehearsal=False, only_step="", status__in=("completed", "failed")).order_by("-created_at")
    ended = list(runs.values_list("status", "version_id", "error", "pk")[:RECENT_RUNS])
    succeeded = any(status == "completed" and version == plan.current_id for status, version, *_ in ended)
    if not ended or ended[0][0] != "failed":
        return succeeded, "", False
    *_, error, failed = ended[0]
    return succeeded, error or "It failed.", plan.runs.filter(pk=failed, step_runs__untrusted=True).exists()


def _by_words(namespace_id: int, goal: str) -> dict[UUID, float]:
    votes: Counter[UUID] = Counter()
    for term in terms(namespace_id, goal):
        holders = GoalTerm.objects.filter(term=term).order_by("-id").values_list("plan_id", flat=True)[:PLANS_PER_TERM]
        for pk in holders:
            votes[pk] += PLANS_PER_TERM * 10 // (len(holders) + 5)  # A rare term says more.
    goals = Plan.objects.filter(pk__in=[pk for pk, _ in votes.most_common(CANDIDATES)]).order_by("-created_at")
    scores = {pk: overlap(goal, other) for pk, other in goals.values_list("pk", "goal")}
    return {pk: score for pk, score in scores.items() if score >= RELATED}


def terms(namespace_id: int, goal: str) -> list[int]:
    """The whole goal, its words and its pairs of words, which stay rare when every single word is common."""
    found = words(goal[:4000])
    phrases = [" ".join(found), *found[: MOST_TERMS * 2 // 3], *map(" ".join, pairwise(found))]
    hashes = (blake2b(f"{namespace_id} {phrase}".encode(), digest_size=8) for phrase in dict.fromkeys(phrases))
    return [int.from_bytes(each.digest(), signed=True) for each in hashes][:MOST_TERMS]


def index_plans(events: Sequence[Event], **_: Any) -> None:
    """Make a plan findable once it is approved or liked."""
    if ids := [event.plan_id for event in events if event.plan_id and event.type in ("plan.approved", "plan.liked")]:
        plans = Plan.objects.filter(pk__in=ids).values_list("pk", "namespace_id", "goal")
        for model in (GoalTerm, GoalVector):
            model.objects.filter(plan__in=ids).delete()
        GoalTerm.objects.bulk_create(
            GoalTerm(term=term, plan_id=pk) for pk, owner, goal in plans for term in terms(owner, goal)
        )
        GoalVector.objects.bulk_create(GoalVector(plan_id=pk, namespace_id=owner) for pk, owner, _ in plans)


def embed_new_goals() -> None:
    if settings.PLANNER_EMBEDDING_MODEL:
        from plans.embeddings import embed_pending  # An optional extra, and slow to load.

        embed_pending()
