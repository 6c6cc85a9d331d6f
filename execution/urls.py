from django.urls import URLPattern, path
from django.views.generic import RedirectView

from execution.views import lists

urlpatterns: list[URLPattern] = [
    # --- Home, runs, approvals and usage
    path("runs/", lists.runs, name="runs"),
    # --- Starting a run
    # --- Schedules and webhooks
    path("webhooks/", RedirectView.as_view(pattern_name="admin:execution_webhook_changelist")),
]
