from django.urls import URLPattern, path, re_path
from django.views.generic import RedirectView

from execution.views import approvals, controls, home, inbox, lists, runs, schedules, scheduling, starting, usage

urlpatterns: list[URLPattern] = [
    # --- Home, runs, approvals and usage
    path("", home.home, name="home"),
    path("pulse/", inbox.pulse),
    path("runs/", lists.runs, name="runs"),
    path("runs/<id>/", runs.run),
    path("runs/<id>/step/", runs.step),
    path("runs/<id>/output/", runs.output),
    path("runs/<id>/file/", runs.file),
    path("runs/<id>/rerun/", controls.rerun),
    re_path(r"^runs/(?P<id>[^/]+)/(?P<verb>pause|resume|cancel|replan)/$", controls.control),
    re_path(r"^runs/(?P<id>[^/]+)/(?P<verb>retry|skip)/$", controls.repair),
    path("approvals/", approvals.inbox, name="inbox"),
    path("approvals/decide/", approvals.decide_chosen, name="decide_chosen"),
    path("approvals/<id>/", approvals.approval),
    path("usage/", usage.usage, name="usage"),
    path("usage/export/", usage.export, name="usage_export"),
    # --- Starting a run
    path("plans/<id>/run/", starting.start),
    path("plans/<id>/approve-and-run/", starting.approve_and_start),
    # --- Schedules and webhooks
    path("schedules/", schedules.schedules),
    path("schedules/new/", scheduling.new),
    path("schedules/preview/", scheduling.preview),
    path("schedules/<id>/", schedules.schedule),
    path("schedules/<id>/edit/", scheduling.edit),
    re_path(r"^schedules/(?P<id>[^/]+)/(?P<verb>run|enable|disable|delete)/$", schedules.control),
    path("webhooks/", RedirectView.as_view(pattern_name="admin:execution_webhook_changelist")),
]
