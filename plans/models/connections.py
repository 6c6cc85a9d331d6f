"""What admins register for plans to use: databases, commands and MCP servers."""

import re
import shlex
from pathlib import PurePath
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from plans.format.references import BadReference, MissingKey, NoValue, resolve
from plans.format.tooling import Effect, validator
from plans.models.accounts import Namespace
from plans.models.fields import EncryptedText, JsonText, SafeText
from plans.models.secrets import identifier

EFFECTS = [(effect.value, effect.value) for effect in Effect]
PLACEHOLDER = re.compile(r"(?<![{$%])\{([A-Za-z_]\w*)\}")
_SECRETS = "A value may hold {{ secrets.NAME }}, if that secret lists this name among its tools."


def pairs(text: str, separator: str) -> dict[str, str]:
    """Read lines of a name, the separator and a value."""
    found = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, separated, value = (part.strip() for part in line.partition(separator))
        if separated and re.fullmatch(r"[\w-]+", name, re.ASCII):
            found[name] = value
        elif line.strip():
            raise ValidationError(f"Line {number} should read NAME{separator}value.")
    return found


def _environment(text: str) -> None:
    pairs(text, "=")


def _headers(text: str) -> None:
    pairs(text, ":")


def _command_line(text: str) -> None:
    try:
        shlex.split(text)
    except ValueError as error:
        raise ValidationError(f"{error}.") from None


class Connection(models.Model):
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="+")
    name = models.CharField(max_length=32, validators=[identifier])
    description = SafeText(blank=True, help_text="The planner reads this.")
    #: The registry rebuilds a namespace's tools when one of these changes.
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["namespace", "name"], name="one_%(class)s_per_name")]

    def __str__(self) -> str:
        return self.name


class Database(Connection):
    url = EncryptedText("URL", help_text="postgresql://user:password@host/name or sqlite:////absolute/path.db.")
    allow_writes = models.BooleanField(default=False)
    untrusted = models.BooleanField(
        default=False, help_text="It holds outside content. A step that writes untrusted output to it ticks this."
    )
    row_limit = models.PositiveIntegerField(default=1000, validators=[MinValueValidator(1), MaxValueValidator(100_000)])

    @property
    def sqlite_path(self) -> str | None:
        return self.url.removeprefix("sqlite:///") if self.url.startswith("sqlite:") else None

    def clean(self) -> None:
        if self.url and not (
            PurePath(self.sqlite_path or "").is_absolute() or self.url.startswith(("postgresql://", "postgres://"))
        ):
            raise ValidationError({"url": "Write postgresql://… or sqlite:/// followed by an absolute path."})


class Command(Connection):
    line = models.TextField(
        "command line",
        validators=[_command_line],
        help_text="Such as: /opt/shop/deploy --version {version}. Quotes group words. No shell reads it.",
    )
    parameters = JsonText(
        default=dict,
        blank=True,
        help_text='A JSON Schema for each {name}, such as {"version": {"type": "string", "pattern": "^[0-9.]+$"}}.',
    )
    effect = models.CharField(max_length=16, choices=EFFECTS, default=Effect.DESTRUCTIVE.value)
    untrusted = models.BooleanField(default=False, help_text="It prints outside content, such as logs or mail.")
    directory = models.CharField(max_length=500, blank=True, help_text="Where it runs. Empty: a new, empty folder.")
    environment = models.TextField(blank=True, validators=[_environment], help_text=f"NAME=value lines. {_SECRETS}")

    @property
    def schema(self) -> dict[str, Any]:
        required = [name for name, schema in self.parameters.items() if "default" not in schema]
        return {"type": "object", "properties": self.parameters, "required": required, "additionalProperties": False}

    def clean(self) -> None:
        self.parameters = self.parameters or {}
        if not isinstance(self.parameters, dict) or not all(isinstance(s, dict) for s in self.parameters.values()):
            raise ValidationError({"parameters": "Give an object that maps each name to a JSON Schema."})
        from jsonschema import Draft202012Validator, SchemaError  # Slow to load, and every command loads the models.

        try:
            Draft202012Validator.check_schema(self.schema)
        except SchemaError as error:
            raise ValidationError({"parameters": f"This is not JSON Schema: {error.message}."}) from None
        if odd := set(PLACEHOLDER.findall(self.line)) ^ self.parameters.keys():
            raise ValidationError({"parameters": f"{min(odd)} must be both in the command line and a parameter."})
        if self.line.strip() and PLACEHOLDER.search(self.line.split()[0]):
            raise ValidationError({"line": "The program itself can't be a parameter."})


class McpServer(Connection):
    url = models.CharField("URL", max_length=2000, blank=True, help_text="For streamable HTTP.")
    headers = models.TextField(
        blank=True,
        validators=[_headers],
        help_text="Name: value lines. A value may hold {{ secrets.NAME }}, if that secret lists the URL's host.",
    )
    line = models.TextField("command line", blank=True, validators=[_command_line], help_text="For stdio.")
    environment = models.TextField(blank=True, validators=[_environment], help_text=f"NAME=value lines. {_SECRETS}")
    enabled = models.BooleanField(default=True)
    refreshed_at = models.DateTimeField(null=True, editable=False)
    error = SafeText(editable=False, help_text="Why its tools could not be listed.")

    class Meta(Connection.Meta):
        verbose_name = "MCP server"

    def clean(self) -> None:
        if bool(self.url) == bool(self.line):
            raise ValidationError("Give either a URL or a command line.")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValidationError({"url": "A URL starts with http:// or https://."})


class McpTool(models.Model):
    """A tool as its server last listed it, with the admin's choices."""

    server = models.ForeignKey(McpServer, models.CASCADE, related_name="tools")
    name = SafeText(editable=False)
    description = SafeText(editable=False)
    parameters = JsonText(editable=False)
    hinted_effect = models.CharField(max_length=16, choices=EFFECTS, editable=False)
    chosen_effect = models.CharField(max_length=16, choices=EFFECTS, blank=True, help_text="Overrides the hint.")
    enabled = models.BooleanField(default=True)
    context_arguments = JsonText(
        null=True, blank=True, help_text='Makes it a context source for planning: {"query": "{{ goal }}"}.'
    )

    class Meta:
        verbose_name = "MCP tool"
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["server", "name"], name="one_tool_per_name")]

    def __str__(self) -> str:
        """Its name in plans."""
        return re.sub(r"\W", "_", f"{self.server.name}_{self.name}", flags=re.ASCII)

    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **kwargs)
        McpServer.objects.filter(pk=self.server_id).update(updated_at=timezone.now())

    @property
    def effect(self) -> Effect:
        return Effect(self.chosen_effect or self.hinted_effect)

    def clean(self) -> None:
        if self.context_arguments is None:
            return
        if self.effect is not Effect.READ:
            raise ValidationError({"chosen_effect": "A context source is called unasked, so its effect must be read."})
        try:
            if not isinstance(self.context_arguments, dict):
                raise BadReference("Give an object of arguments.")
            arguments = resolve(self.context_arguments, {"goal": "a goal", "namespace": "default"})
        except (BadReference, MissingKey, NoValue) as error:
            raise ValidationError({"context_arguments": f"Only goal and namespace have values here: {error}"}) from None
        for fault in validator(self.parameters).iter_errors(arguments):
            raise ValidationError({"context_arguments": f"{fault.message}."})
