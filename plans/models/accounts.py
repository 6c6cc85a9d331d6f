"""Namespaces, their members, and API tokens."""

from django.conf import settings
from django.db import models

from plans.models.fields import JsonText


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    AUTHOR = "author"
    APPROVER = "approver"
    ADMIN = "admin"


class Namespace(models.Model):
    name = models.SlugField(max_length=64, unique=True)
    separate_approver = models.BooleanField(
        default=False, help_text="Nobody approves a version that they wrote, or a gate in it."
    )
    approval_expiry = models.DurationField(
        null=True, blank=True, help_text="Deny a gate or question left open this long (HH:MM:SS). Empty: never."
    )
    disabled_tools = JsonText(default=list, blank=True, help_text="Tools that plans here can't use.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "namespace"], name="one_role_per_namespace")]

    def __str__(self) -> str:
        return f"{self.user} in {self.namespace}"


class Token(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100, blank=True)
    prefix = models.CharField(max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    can_approve = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.prefix}…"
