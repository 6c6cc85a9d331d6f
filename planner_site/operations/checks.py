"""Whether the parts of an installation work. Each check says what it found, and none raises."""

import shutil
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal
from uuid import uuid4

import httpx2
from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.mail import get_connection
from django.db import DatabaseError, connection
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from kombu.exceptions import OperationalError

from execution.models import ScheduledPlan, Worker
from planner_site.celery import app
from planner_site.database import is_behind
from plans.llm.endpoints import Endpoint, find_endpoint
from plans.models.fields import EncryptedText
from plans.tools.registry import installed


@dataclass(frozen=True)
class Finding:
    #: A warning leaves Planner usable.
    status: Literal["ok", "warning", "failed"]
    detail: str


def database() -> Finding:
    where = f"{connection.display_name}, {connection.settings_dict['NAME']}"
    try:
        if is_behind():
            return Finding("failed", f"{where}: not set up, or out of date. Run `planner serve` or `planner migrate`.")
    except DatabaseError as error:
        return Finding("failed", f"{where}: {error}")
    return Finding("ok", where)


def broker() -> Finding:
    if not settings.REDIS_URL:
        return Finding("ok", "In the server's memory.")
    patience = {"socket_timeout": 3, "socket_connect_timeout": 3}
    with app.connection_for_write(connect_timeout=3, transport_options=patience) as link:
        try:
            link.ensure_connection(max_retries=0)
        except OperationalError as error:
            return Finding("failed", f"{link.as_uri()}: {error}")
        return Finding("ok", link.as_uri())


def workers() -> Finding:
    if names := list(Worker.objects.alive().values_list("name", flat=True)):
        return Finding("ok", f"{len(names)} alive: {', '.join(names[:5])}")
    return Finding("warning", "None is alive, so runs wait. Start `planner serve`, or `planner worker`.")


def schedules() -> Finding:
    if count := ScheduledPlan.objects.filter(next_run_at__lt=timezone.now() - timedelta(minutes=1)).count():
        return Finding("warning", f"{count} overdue. Start `planner serve`, or `planner beat` and a worker.")
    return Finding("ok", "None is overdue.")


def files() -> Finding:
    try:
        default_storage.delete(default_storage.save(f"doctor-{uuid4().hex}", ContentFile(b"ok")))
    except Exception as error:  # Each storage backend has errors of its own.
        return Finding("failed", f"A file can't be stored: {error}")
    free = shutil.disk_usage(settings.PLANNER_HOME).free
    return Finding("ok" if free > 500_000_000 else "warning", f"{settings.PLANNER_HOME}, {filesizeformat(free)} free")


def tools() -> Finding:
    try:
        return Finding("ok", f"{len(installed())} installed")
    except Exception as error:  # Users' modules run as they load.
        return Finding("failed", f"PLANNER_TOOL_MODULES doesn't load: {error!r}")


def mail() -> Finding:
    if not settings.EMAIL_URL:
        return Finding("ok", "Not set up, so approvers get none. Set EMAIL_URL.")
    where = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    try:
        with get_connection():
            return Finding("ok", where)
    except OSError as error:
        return Finding("failed", f"{where}: {error}")


def secrets() -> Finding:
    for kind in apps.get_models():
        if columns := [field.name for field in kind._meta.fields if isinstance(field, EncryptedText)]:
            try:
                list(kind._default_manager.values_list(*columns))
            except InvalidToken:
                name = kind._meta.verbose_name_plural
                return Finding("failed", f"The stored {name} were encrypted with another secret key. Put it back.")
    return Finding("ok", "The secret key decrypts all that is stored.")


def model() -> Finding:
    endpoints = dict.fromkeys(filter(None, (find_endpoint("plan"), find_endpoint("step"))))
    if not endpoints:
        return Finding("warning", "None is set up, so goals can't be drafted. Set OPENAI_API_KEY or OPENAI_BASE_URL.")
    findings = [_serves(endpoint) for endpoint in endpoints]
    worst = min((each.status for each in findings), key=["failed", "warning", "ok"].index)
    return Finding(worst, " ".join(each.detail for each in findings))


def _serves(endpoint: Endpoint) -> Finding:
    """Ask for the server's list of models, which costs nothing and so needs no budget."""
    headers = {"Authorization": f"Bearer {endpoint.api_key or 'none'}"}
    try:
        reply = httpx2.get(f"{endpoint.base_url.rstrip('/')}/models", headers=headers, timeout=10)
    except httpx2.LocalProtocolError, UnicodeError:  # Their text would quote the key.
        return Finding("failed", f"The API key for {endpoint} has characters that no key has.")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        return Finding("failed", f"{endpoint} can't be reached: {error}.")
    if reply.status_code == 401:
        return Finding("failed", f"{endpoint} refuses the API key.")
    if not reply.is_success:
        return Finding("warning", f"{endpoint} answers, but with {reply.status_code} when asked for its models.")
    if endpoint.name not in reply.text:
        return Finding("warning", f"{endpoint} isn't among the models that its server lists.")
    return Finding("ok", f"{endpoint}.")
