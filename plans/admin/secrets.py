"""Secrets. A value goes in and never comes out."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db import models

from plans.admin.base import NamespaceAdmin
from plans.models import Secret

SHORTEST = 4
SHORT_TEXT: dict[Any, Any] = {models.TextField: {"widget": forms.Textarea(attrs={"rows": 3, "cols": 80})}}


class WriteOnlyForm(forms.ModelForm):
    """Never shows the stored value of the field `write_only`, and keeps that value if the field is left empty."""

    write_only: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial[self.write_only] = ""
        field = self.fields[self.write_only]
        field.widget = forms.PasswordInput(attrs={"size": 70, "autocomplete": "new-password"})
        field.required = self.instance._state.adding
        keeps = "" if field.required else "; empty keeps the present one"
        field.help_text = f"{field.help_text} It is stored encrypted and never shown again{keeps}."

    def clean(self) -> dict[str, Any] | None:
        if self.cleaned_data.get(self.write_only) == "":
            self.cleaned_data[self.write_only] = getattr(self.instance, self.write_only)
        return super().clean()


class SecretForm(WriteOnlyForm):
    write_only = "value"

    def clean_value(self) -> str:
        if 0 < len(value := self.cleaned_data["value"]) < SHORTEST:
            raise forms.ValidationError(
                f"Use {SHORTEST} characters or more: it is hidden wherever it occurs in a text."
            )
        return value

    def clean(self) -> dict[str, Any] | None:
        # Otherwise an admin who never knew the value could have it sent to a host of their own.
        moved = {"namespace", "hosts", "tools"} & set(self.changed_data)
        if moved and self.instance.pk and self.cleaned_data.get("value") == "":
            self.add_error("value", "To change where a secret may go, enter its value again.")
        return super().clean()


@admin.register(Secret)
class SecretAdmin(NamespaceAdmin):
    form = SecretForm
    fields = ["namespace", "name", "value", "hosts", "tools"]
    list_display = ["name", "namespace", "hosts", "tools", "updated_at"]
    list_filter = ["namespace"]
    search_fields = ["name"]
    formfield_overrides = SHORT_TEXT
