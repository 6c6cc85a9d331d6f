"""Templates, edited as YAML and checked like any plan."""

from typing import Any

from django import forms
from django.contrib import admin

from plans.admin.base import NamespaceAdmin
from plans.format.export import to_yaml
from plans.format.problems import FormatError
from plans.importers import read_source
from plans.models import PlanTemplate
from plans.tools.registry import installed, tools_for


class TemplateForm(forms.ModelForm):
    source = forms.CharField(
        label="Plan",
        strip=False,
        widget=forms.Textarea(attrs={"rows": 30, "cols": 110, "spellcheck": "false"}),
        help_text="YAML or JSON. It may name commands, databases and secrets that are registered only later.",
    )

    class Meta:
        model = PlanTemplate
        fields = ["name", "namespace", "description", "keywords", "example", "enabled"]
        widgets = {name: forms.TextInput(attrs={"size": 80}) for name in ("description", "keywords")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["source"] = to_yaml(self.instance.spec)

    def clean(self) -> dict[str, Any] | None:
        if "source" in self.cleaned_data:
            namespace = self.cleaned_data.get("namespace")
            # Without the namespace's own checks: those are made for each plan that starts from the template.
            tools = (tools_for(namespace) if namespace else {}) | installed()
            try:
                read = read_source(self.cleaned_data["source"], tools)
                self.instance.spec, problems = read.spec, read.problems
            except FormatError as error:
                problems = error.problems
            for problem in problems:
                self.add_error("source", str(problem))
        return super().clean()


@admin.register(PlanTemplate)
class PlanTemplateAdmin(NamespaceAdmin):
    form = TemplateForm
    list_display = ["name", "namespace", "description", "example", "enabled"]
    list_filter = ["namespace", "example", "enabled"]
    search_fields = ["name", "description"]
