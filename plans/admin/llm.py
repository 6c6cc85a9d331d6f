"""Models: where they are, what they cost, and which one does what."""

from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest

from plans.admin.base import AuditedAdmin
from plans.admin.secrets import WriteOnlyForm
from plans.llm.endpoints import endpoint_of
from plans.models import LanguageModel
from plans.money import usd

ROLES = ("plans", "runs_steps")


class LanguageModelForm(WriteOnlyForm):
    write_only = "api_key"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["api_key"].required = False
        if self.instance.api_key:
            self.fields["base_url"].help_text = "If you change it, enter the key again."
        if not LanguageModel.objects.exists():
            self.initial.update(dict.fromkeys(ROLES, True))

    def clean(self) -> dict[str, Any] | None:
        # Otherwise the stored key would go to a server that it was never meant for.
        if "base_url" in self.changed_data:
            self.instance.api_key = ""
        return super().clean()

    def _get_validation_exclusions(self) -> set[str]:
        """Giving this model a role is no clash: saving takes the role from the model that had it."""
        return super()._get_validation_exclusions() | set(ROLES)  # type: ignore[misc]


@admin.register(LanguageModel)
class LanguageModelAdmin(AuditedAdmin):
    form = LanguageModelForm
    fieldsets = [
        (None, {"fields": ["name", "base_url", "api_key"]}),
        ("Roles", {"fields": ROLES, "description": "A role that no model here has goes to the environment's model."}),
        (
            "Limits and price",
            {"fields": ["context_size", "max_output_tokens", "timeout", "input_price", "output_price"]},
        ),
    ]
    list_display = ["name", "base_url", "plans", "runs_steps", "context", "price"]
    list_filter = ROLES
    search_fields = ["name", "base_url"]

    def context(self, row: LanguageModel) -> str:
        return f"{endpoint_of(row).context_size:,} tokens"

    @admin.display(description="price per million tokens")
    def price(self, row: LanguageModel) -> str:
        model = endpoint_of(row)
        return (
            f"{usd(model.cost(1000, 0) * 1000)} in, {usd(model.cost(0, 1000) * 1000)} out"
            if model.priced
            else "unpriced"
        )

    def save_model(self, request: HttpRequest, obj: Model, form: Any, change: bool) -> None:
        if taken := [role for role in ROLES if getattr(obj, role)]:
            LanguageModel.objects.exclude(pk=obj.pk).update(**dict.fromkeys(taken, False))
        super().save_model(request, obj, form, change)
