"""The planner's work on a plan, and what it learns from."""

from django.conf import settings
from django.db import models

from plans.models.accounts import Namespace
from plans.models.fields import JsonText, SafeText
from plans.models.plans import Plan


class Drafting(models.Model):
    """The latest request to have the model write a plan's next version, and how far it has got."""

    plan = models.OneToOneField(Plan, models.CASCADE, primary_key=True, related_name="drafting")
    requested_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    form = models.CharField(max_length=8, default="plan", help_text="What the model writes: plan or ltp.")
    tools = JsonText(null=True, blank=True, help_text="The only tools that the plan may use. Empty: any.")
    instruction = SafeText(blank=True, help_text="What to change in the current version.")
    fallback_status = models.CharField(max_length=16, default=Plan.Status.FAILED, help_text="If no version results.")

    steps = JsonText(default=list, blank=True, help_text="The steps written so far: id, description, tool.")
    question = SafeText(blank=True, help_text="What the model needs to know before it can plan.")
    answers = JsonText(default=list, blank=True, help_text="Earlier questions: question, answer.")
    examples = JsonText(default=list, blank=True, help_text="Past plans shown as examples: id, goal.")
    warnings = JsonText(default=list, blank=True, help_text="Past failures shown as warnings: id, goal, error.")
    templates = JsonText(default=list, blank=True, help_text="Names of templates that may fit the goal.")
    notes = JsonText(default=list, blank=True, help_text="What was left out of the prompt to make it fit.")

    attempts = models.PositiveIntegerField(default=0)
    lease_number = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="When a worker may next take it.")

    def __str__(self) -> str:
        return f"Drafting of {self.plan_id}"


class Like(models.Model):
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="likes", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["plan", "user"], name="one_like_per_user")]

    def __str__(self) -> str:
        return f"Like of {self.plan_id}"


class GoalTerm(models.Model):
    """An inverted index of the goals of approved and liked plans, which works alike on both databases."""

    term = models.BigIntegerField(help_text="A hash of the namespace and a word or phrase.")
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["term", "-id"])]

    def __str__(self) -> str:
        return str(self.term)


class GoalVector(models.Model):
    """The embedding of an approved or liked plan's goal. It stays empty unless an embedding model is set."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="+", db_index=False)
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="+")
    model = models.CharField(max_length=200, blank=True)
    vector = models.BinaryField(default=b"")

    class Meta:
        indexes = [models.Index(fields=["model", "namespace", "id"])]

    def __str__(self) -> str:
        return f"Embedding of {self.plan_id}"
