"""What runs have remembered, to correct or delete."""

from typing import Any

from django import forms
from django.contrib import admin

from plans.admin.base import NamespaceAdmin
from plans.models import Fact, KeyValue


class FactForm(forms.ModelForm):
    class Meta:
        help_texts = {"importance": "0 to 1. Of facts that fit a topic equally, the more important comes first."}

    def clean(self) -> dict[str, Any] | None:
        digest = Fact.digest_of(self.cleaned_data.get("content", ""))
        same = Fact.objects.filter(namespace=self.cleaned_data.get("namespace"), digest=digest)
        if same.exclude(pk=self.instance.pk).exists():
            self.add_error("content", "This fact is stored already.")
        return super().clean()


@admin.register(Fact)
class FactAdmin(NamespaceAdmin):
    form = FactForm
    list_display = ["__str__", "namespace", "importance", "untrusted", "created_at"]
    list_filter = ["namespace", "untrusted"]
    search_fields = ["content"]


@admin.register(KeyValue)
class KeyValueAdmin(NamespaceAdmin):
    list_display = ["key", "namespace", "untrusted", "updated_at"]
    list_filter = ["namespace", "untrusted"]
    search_fields = ["key"]
