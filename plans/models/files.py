"""Uploaded files and the files that runs write."""

import mimetypes

from django.db import models
from django.utils import timezone

from plans.models.accounts import Namespace
from plans.models.fields import JsonText, SafeText


class StoredFile(models.Model):
    """A name for bytes in the storage. Bytes never change: a write stores new ones and repoints the row."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="files")
    folder = models.CharField(max_length=64, help_text="uploads/NAMESPACE_ID or runs/RUN_ID")
    path = models.CharField(max_length=255)
    key = models.CharField(max_length=255, help_text="Where the storage keeps the bytes.")
    size = models.PositiveBigIntegerField()
    untrusted = models.BooleanField(default=False, help_text="The content derives from untrusted output.")
    edits = JsonText(default=list, help_text="The idempotency keys of the edits in it, so that none is made twice.")
    warning = SafeText(blank=True, default="", help_text="Why an uploaded document can't be searched.")
    modified_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["path"]
        constraints = [models.UniqueConstraint(fields=["folder", "path"], name="one_file_per_path")]

    def __str__(self) -> str:
        return self.path

    @property
    def content_type(self) -> str:
        return mimetypes.guess_type(self.path)[0] or "application/octet-stream"

    @property
    def is_picture(self) -> bool:
        """Whether pages show it through <img>, where even an SVG runs no script and loads nothing."""
        return self.content_type in ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")


class Passage(models.Model):
    """A piece of an uploaded document, to search."""

    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="passages")
    text = SafeText()
    terms = models.TextField(help_text="See plans.relevance.")

    def __str__(self) -> str:
        return self.text[:80]
