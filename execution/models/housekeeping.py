"""Mail that is owed to approvers, and how long runs are kept."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from plans.models import Namespace


class Notice(models.Model):
    """One row for each run, or scheduled draft, that has asked for a person, however often it has."""

    subject = models.UUIDField(primary_key=True, help_text="The id of the run or the plan.")
    requested_at = models.DateTimeField(null=True, blank=True, help_text="The latest request; empty once it is mailed.")
    due_at = models.DateTimeField(help_text="No mail about it leaves before this.")
    failures = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=models.Q(requested_at__isnull=False), name="notices_owed")]

    def __str__(self) -> str:
        return f"Notice of {self.subject}"


class Retention(models.Model):
    """Without one, a namespace keeps everything."""

    namespace = models.OneToOneField(Namespace, models.CASCADE, related_name="retention")
    days = models.PositiveIntegerField(
        validators=[MinValueValidator(1), MaxValueValidator(36_500)],
        help_text="Runs that ended longer ago than this are deleted for good, with their outputs and files.",
    )

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(days__gte=1), name="runs_are_kept_a_day")]

    def __str__(self) -> str:
        return f"{self.namespace} keeps runs for {self.days} days"
