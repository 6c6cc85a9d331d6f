from django.urls import URLPattern

urlpatterns: list[URLPattern] = [
    # --- Home, runs, approvals and usage
    # --- Starting a run
    # --- Schedules and webhooks
]
