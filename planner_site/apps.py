from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps

from planner_site import celery  # noqa: F401  Shared tasks bind to the app that exists when they are sent.


class SiteConfig(AppConfig):
    name = "planner_site"


class AdminConfig(admin_apps.SimpleAdminConfig):
    """The admin's classes load with the URLs: they import nearly everything, and a command needs none of them."""

    default = False
    default_site = "planner_site.admin_site.PlannerAdminSite"
