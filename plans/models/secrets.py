"""Values that plans may send but never see."""

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from plans.models.accounts import Namespace
from plans.models.fields import EncryptedText

identifier = RegexValidator(r"^[A-Za-z0-9_]+\Z", "Use only letters, digits and underscores.")


class Secret(models.Model):
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="secrets")
    name = models.CharField(max_length=64, validators=[identifier], help_text="Plans write {{ secrets.NAME }}.")
    value = EncryptedText()
    hosts = models.TextField(
        blank=True, help_text="The hosts that may receive it, one a line: api.example.com, *.example.com, host:8443."
    )
    tools = models.TextField(blank=True, help_text="The tools that may receive it, one a line. With hosts, both hold.")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["namespace", "name"], name="one_secret_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def host_list(self) -> list[str]:
        return self.hosts.replace(",", " ").lower().split()

    @property
    def tool_list(self) -> list[str]:
        return self.tools.replace(",", " ").split()

    def clean(self) -> None:
        if not self.host_list and not self.tool_list:
            raise ValidationError("Name the hosts or the tools that may receive this secret.")
        if wrong := [host for host in self.host_list if "/" in host or "*" in host.removeprefix("*.")]:
            raise ValidationError({"hosts": f"{wrong[0]} is not a host. Write api.example.com or *.example.com."})
