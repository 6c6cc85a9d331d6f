"""Telling the rest of the app, which traces them, about requests to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from django.dispatch import Signal
from django.utils import timezone

from plans.models import Charge

#: Sent with `call` after each request. Receivers must not block.
model_called = Signal()


@dataclass
class ModelCall:
    charge: Charge
    base_url: str
    max_tokens: int
    started_at: datetime = field(default_factory=timezone.now)
    ended_at: datetime = field(init=False)
    finish_reason: str | None = None
    #: Only its type: a server's own words may quote the prompt.
    error: str = ""


@contextmanager
def observed(charge: Charge, base_url: str) -> Iterator[ModelCall]:
    call = ModelCall(charge, base_url, charge.output_tokens)
    try:
        yield call
    except Exception as error:
        call.error = type(error).__name__
        raise
    finally:
        call.ended_at = timezone.now()
        model_called.send_robust(ModelCall, call=call)
