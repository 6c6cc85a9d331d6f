from django.conf import settings
from django.urls import path, re_path
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.routers import SimpleRouter

from planner_site.api import accounts, approvals, budgets, execute, library, plans, review, runs, schedules, webhooks
from planner_site.api.errors import no_such_route

router = SimpleRouter()
for prefix, resource in [
    ("runs", runs.Runs),
    ("plans", review.Review),  # Before the next, whose `plans/ID/` would take `plans/validate/`.
    ("plans", plans.Plans),
    ("execute", execute.Execute),
    ("approvals", approvals.Approvals),
    ("budgets", budgets.Budgets),
    ("charges", budgets.Charges),
    ("usage", budgets.Usage),
    ("schedules", schedules.Schedules),
    ("webhooks", webhooks.Webhooks),
    ("deliveries", webhooks.Deliveries),
    ("templates", library.Templates),
    ("tools", library.Tools),
    ("files", library.Files),
    ("audit", review.Audit),
    ("me", accounts.Me),
    ("tokens", accounts.Tokens),
    ("members", accounts.Members),
]:
    router.register(prefix, resource, resource.__name__.lower())

# The reference's stylesheet holds its icons.
with_icons = csp_override({**settings.SECURE_CSP, "img-src": [CSP.SELF, "data:"]})
reference = with_icons(TemplateView.as_view(template_name="api/reference.html"))

app_name = "api"
urlpatterns = [
    *router.urls,
    path("schema/", SpectacularJSONAPIView.as_view(throttle_classes=[]), name="schema"),
    path("docs/", reference, name="docs"),
    re_path("", no_such_route),
]
