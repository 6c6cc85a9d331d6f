"""Limits on model calls, and the ledger that they are held against."""

from datetime import datetime
from decimal import Decimal

from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone

from plans.models.accounts import Namespace
from plans.models.fields import money
from plans.models.plans import Plan


class Budget(models.Model):
    """A run's budget has a `run_id`, a plan's has a `plan`, and a namespace's has neither."""

    class Period(models.TextChoices):
        DAILY = "daily"
        MONTHLY = "monthly"
        TOTAL = "total"

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="budgets")
    plan = models.ForeignKey(Plan, models.CASCADE, null=True, blank=True, related_name="budgets")
    run_id = models.UUIDField(null=True, blank=True, unique=True)
    period = models.CharField(max_length=8, choices=Period, default=Period.TOTAL)
    max_cost = money(null=True, blank=True, validators=[MinValueValidator(0)], help_text="USD. Empty: no limit.")
    max_tokens = models.PositiveBigIntegerField(null=True, blank=True, help_text="Empty: no limit.")
    implicit = models.BooleanField(default=False, help_text="The default cap, which lets an unpriced model through.")

    # Running totals of the ledger, so that a call costs the same however long the ledger is.
    counted_from = models.DateTimeField(null=True, blank=True, help_text="The start of the period that is counted.")
    counted_cost = money(default=Decimal(0))
    counted_tokens = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["plan", "period"], name="one_budget_per_plan_and_period"),
            models.UniqueConstraint(
                fields=["namespace", "period"],
                condition=models.Q(plan__isnull=True, run_id__isnull=True),
                name="one_budget_per_namespace_and_period",
            ),
        ]

    def __str__(self) -> str:
        period = "" if self.period == self.Period.TOTAL else f"{self.period} "
        return f"{self.scope}'s {period}budget"

    @property
    def scope(self) -> str:
        return "run" if self.run_id else "plan" if self.plan_id else "namespace"

    @property
    def period_start(self) -> datetime | None:
        if self.period == self.Period.TOTAL:
            return None
        midnight = timezone.localtime(timezone=timezone.get_default_timezone()).replace(
            hour=0, minute=0, second=0, microsecond=0
        )
        return midnight if self.period == self.Period.DAILY else midnight.replace(day=1)

    @property
    def spent_cost(self) -> Decimal:
        return self.counted_cost if self.counted_from == self.period_start else Decimal(0)

    @property
    def spent_tokens(self) -> int:
        return self.counted_tokens if self.counted_from == self.period_start else 0

    @property
    def used(self) -> float:
        """The share that is spent of whichever limit is nearer, 1 being all of it."""
        pairs = ((self.spent_cost, self.max_cost), (self.spent_tokens, self.max_tokens))
        return max((float(spent / limit) if limit else 1.0 for spent, limit in pairs if limit is not None), default=0.0)

    def charges(self) -> models.QuerySet[Charge]:
        """Every charge in this budget's scope, of any period."""
        if self.run_id:
            return Charge.objects.filter(run_id=self.run_id)
        if self.plan_id:
            return Charge.objects.filter(plan_id=self.plan_id)
        return Charge.objects.filter(namespace_id=self.namespace_id)


class ChargeQuerySet(models.QuerySet["Charge"]):
    def settled(self) -> ChargeQuerySet:
        return self.filter(held_until__isnull=True)


class Charge(models.Model):
    """One model call. While `held_until` is set it is a reservation of the most that the call can cost."""

    # No foreign-key checks: the ledger outlives the plans that it speaks of.
    namespace = models.ForeignKey(
        Namespace, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="charges"
    )
    plan = models.ForeignKey(
        Plan, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="charges"
    )
    run_id = models.UUIDField(null=True, blank=True, db_index=True)
    step = models.TextField(blank=True, help_text="The step's place in the run; empty for drafting.")
    model = models.CharField(max_length=200)
    tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0, help_text="The part of the tokens that the model wrote.")
    cost = money(default=Decimal(0))
    priced = models.BooleanField(default=True, help_text="False if the model's price is unknown; the cost is then 0.")
    estimated = models.BooleanField(default=False, help_text="The server reported no usage, or its reply was lost.")
    created_at = models.DateTimeField(default=timezone.now)
    held_until = models.DateTimeField(null=True, blank=True)

    objects = ChargeQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["namespace", "created_at"]),
            models.Index(fields=["plan", "created_at"]),
            models.Index(fields=["held_until"], condition=models.Q(held_until__isnull=False), name="charges_in_flight"),
        ]

    def __str__(self) -> str:
        return f"{self.tokens:,} tokens of {self.model}"
