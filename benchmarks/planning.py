"""Finding similar plans among 50,000, and checking large plans: `python -m benchmarks.planning`."""

import random
import time
from collections.abc import Callable
from itertools import accumulate
from statistics import median, quantiles

from benchmarks.installation import installation
from benchmarks.sizes import value

PLANS, STEPS, SEARCHES, BATCH = 50_000, 5_000, 200, 5_000
#: name: the steps that step n refers to
SHAPES: dict[str, Callable[[int], list[int]]] = {
    "chain": lambda n: [n - 1] * (n > 0),
    "independent": lambda n: [],
    "50 layers, 3 references a step": lambda n: [n // 100 * 100 - 1 - (n + k) % 100 for k in range(3) if n >= 100],
}


def goals(count: int) -> list[str]:
    """Goals of 6 to 14 words out of 5,000, some far more common than others, as in real text."""
    chance, words = random.Random(0), [f"word{rank}" for rank in range(5_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [" ".join(chance.choices(words, cum_weights=weights, k=chance.randint(6, 14))) for _ in range(count)]


def timed(work: Callable[..., object], *args: object) -> float:
    began = time.perf_counter()
    work(*args)
    return (time.perf_counter() - began) * 1000


def searching() -> None:
    # Django must be set up before anything imports a model.
    from django.db import connection, transaction

    from plans.learning import similar_plans, terms
    from plans.models import Like, Namespace, Plan, PlanVersion

    namespace = Namespace.objects.get(name="default")
    plans = [Plan(namespace=namespace, goal=goal, status="approved") for goal in goals(PLANS)]
    spec = {"steps": [value("a", 1)]}
    for batch in (plans[start : start + BATCH] for start in range(0, PLANS, BATCH)):
        versions = [PlanVersion(plan=plan, number=1, step_count=1, spec=spec | {"goal": plan.goal}) for plan in batch]
        rows = [(term, plan.pk.hex) for plan in batch for term in terms(namespace.pk, plan.goal)]
        with transaction.atomic(), connection.cursor() as cursor:
            for plan, version in zip(batch, PlanVersion.objects.bulk_create(versions), strict=True):
                plan.current = version
            Plan.objects.bulk_create(batch)
            Like.objects.bulk_create(Like(plan=plan) for plan in batch)
            cursor.executemany("INSERT INTO plans_goalterm (term, plan_id) VALUES (%s, %s)", rows)
    # Each search is for a stored goal with its first word changed.
    wanted = {f"other {plan.goal.partition(' ')[2]}": plan for plan in plans[:: PLANS // SEARCHES]}
    times = [timed(similar_plans, namespace, goal) for goal in wanted]
    found = sum(plan in [each.plan for each in similar_plans(namespace, goal)] for goal, plan in wanted.items())
    print("| Plans searched | Median, ms | 99th percentile, ms | Original among the 5 found |\n|---|---|---|---|")
    print(f"| {PLANS:,} | {median(times):.0f} | {quantiles(times, n=100)[98]:.0f} | {found / len(wanted):.0%} |")


def checking(approved: Callable) -> None:
    from plans.estimates import estimate
    from plans.format.analysis import analyse
    from plans.format.graph import Graph
    from plans.format.spec import parse
    from plans.format.validation import check
    from plans.tools.registry import installed

    def validate_and_analyse(spec: dict) -> None:
        if problems := check(spec, installed()):
            raise SystemExit(str(problems[0]))
        analyse(Graph(parse(spec)))

    validate_and_analyse({"goal": "Load the tools", "steps": [value("a", 1)]})
    print(f"| {STEPS:,} steps | Validate and analyse, ms | Estimate, ms |\n|---|---|---|")
    for name, used in SHAPES.items():
        spec = {"goal": name, "steps": [value(f"s{n}", [f"{{{{ s{m} }}}}" for m in used(n)]) for n in range(STEPS)]}
        print(f"| {name} | {timed(validate_and_analyse, spec):.0f} | {timed(estimate, approved(spec).current):.0f} |")


if __name__ == "__main__":
    with installation() as app:
        checking(app.approved)
        print()
        searching()
