"""Takes out of the admin what libraries put there and Planner doesn't use.

Beat's periodic tasks are the sweeps that resume lost work, and an edit there would stop them without a word.
"""

from django.contrib import admin
from django.utils.module_loading import autodiscover_modules

autodiscover_modules("admin")  # A model must have been registered before it can be unregistered.
for model in list(admin.site._registry):
    if (
        model._meta.app_label in ("account", "socialaccount", "django_celery_beat")
        and model.__name__ != "SocialAccount"
    ):
        admin.site.unregister(model)
