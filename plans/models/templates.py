"""Plans with inputs, kept for reuse."""

from django.db import models

from plans.models.accounts import Namespace
from plans.models.fields import JsonText, SafeText


class PlanTemplate(models.Model):
    namespace = models.ForeignKey(
        Namespace, models.CASCADE, null=True, blank=True, related_name="templates", help_text="Empty: every namespace."
    )
    name = models.SlugField(max_length=64)
    description = SafeText(blank=True)
    keywords = SafeText(blank=True, help_text="Words of the goals that it fits, for suggestions.")
    spec = JsonText()
    example = models.BooleanField(default=False, help_text="Offered to newcomers: it needs no model and no set-up.")
    enabled = models.BooleanField(default=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["namespace", "name"], name="one_template_per_name"),
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(namespace=None), name="one_shared_template_per_name"
            ),
        ]

    def __str__(self) -> str:
        return self.name
