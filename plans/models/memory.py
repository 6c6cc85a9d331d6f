"""What runs remember for later runs."""

from hashlib import sha256
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from plans.models.accounts import Namespace
from plans.models.fields import JsonText, SafeText
from plans.relevance import terms


class Fact(models.Model):
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="facts")
    content = SafeText()
    importance = models.FloatField(default=0.5, validators=[MinValueValidator(0), MaxValueValidator(1)])
    untrusted = models.BooleanField(
        default=False, help_text="It derives from untrusted output, and so is not shown to the planner."
    )
    digest = models.CharField(max_length=64, editable=False)
    terms = models.TextField(editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "digest"], name="facts_are_stored_once")]

    def __str__(self) -> str:
        return self.content[:80]

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.digest, self.terms = self.digest_of(self.content), terms(self.content)
        super().save(*args, **kwargs)

    @staticmethod
    def digest_of(content: str) -> str:
        return sha256(" ".join(content.split()).encode(errors="replace")).hexdigest()


class KeyValue(models.Model):
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="key_values")
    key = models.CharField(max_length=200)
    value = JsonText(null=True, blank=True)
    untrusted = models.BooleanField(default=False, help_text="It derives from untrusted output.")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = "stored value"
        constraints = [models.UniqueConstraint(fields=["namespace", "key"], name="one_value_per_key")]

    def __str__(self) -> str:
        return self.key
