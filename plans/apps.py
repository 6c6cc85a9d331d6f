from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class PlansConfig(AppConfig):
    name = "plans"

    def ready(self) -> None:
        import_module("plans.receivers")
        post_migrate.connect(self.create_default_namespace, sender=self)
        post_migrate.connect(self.install_templates, sender=self)

    def create_default_namespace(self, using: str, **_: Any) -> None:
        self.get_model("Namespace")._default_manager.using(using).get_or_create(name="default")

    def install_templates(self, using: str, **_: Any) -> None:
        from plans.templating import install_templates  # Models can't be imported while the apps load.

        install_templates(using)
