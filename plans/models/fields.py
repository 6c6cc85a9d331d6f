"""Column types."""

import json
from base64 import urlsafe_b64encode
from typing import Any

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac

from plans.format.previews import storable

MONEY_PLACES = 10


class JsonText(models.JSONField):
    """JSON kept as text. PostgreSQL's jsonb would reorder keys and refuse NUL, and a resumed run must see the same."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return json.dumps(value, allow_nan=False)


class SafeText(models.TextField):
    """Text from users, models or tools, which may hold characters that a database refuses."""

    def get_prep_value(self, value: Any) -> Any:
        return storable(value) if isinstance(value, str) else value


class EncryptedText(models.TextField):
    """Text encrypted with a key derived from `SECRET_KEY`; `SECRET_KEY_FALLBACKS` still decrypt."""

    def get_prep_value(self, value: Any) -> Any:
        return _fernet().encrypt(value.encode()).decode() if value else value

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return _fernet().decrypt(value).decode() if value else value


def _fernet() -> MultiFernet:
    keys = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    digests = (salted_hmac("planner", "stored secrets", key, algorithm="sha256").digest() for key in keys)
    return MultiFernet([Fernet(urlsafe_b64encode(digest)) for digest in digests])


def money(**options: Any) -> models.DecimalField[Any, Any]:
    """A column of US dollars."""
    return models.DecimalField(max_digits=20, decimal_places=MONEY_PLACES, **options)
