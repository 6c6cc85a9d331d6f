from importlib import import_module

from django.apps import AppConfig
from django.conf import settings


class ExecutionConfig(AppConfig):
    name = "execution"

    def ready(self) -> None:
        # Importing these connects their receivers of events.
        for name in "live.broadcast", "notices", "telemetry.event_log", "webhooks.outbox":
            import_module(f"execution.{name}")
        if settings.PLANNER_TRACING:
            import_module("execution.telemetry.tracing")
