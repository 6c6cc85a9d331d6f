from django.apps import AppConfig

from planner_site import celery  # noqa: F401  Shared tasks bind to the app that exists when they are sent.


class SiteConfig(AppConfig):
    name = "planner_site"
