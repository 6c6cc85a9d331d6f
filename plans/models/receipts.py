"""What an idempotency key has already made."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class Receipt(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=64, help_text="A digest of the route and the key.")
    request = models.CharField(max_length=64, help_text="A digest of the body.")
    made = models.CharField(max_length=36, blank=True, help_text="The id of what the first call made.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_receipt_per_key")]

    def __str__(self) -> str:
        return self.key
