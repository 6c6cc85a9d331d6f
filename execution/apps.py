from importlib import import_module

from django.apps import AppConfig


class ExecutionConfig(AppConfig):
    name = "execution"

    def ready(self) -> None:
        # Importing these connects their receivers of events.
        for name in "live.broadcast", "notices", "telemetry.event_log", "webhooks.outbox":
            import_module(f"execution.{name}")
