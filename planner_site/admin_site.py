"""The admin's door, open to every namespace's admins through the throttled sign-in page, and its menu."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from plans.views.kit import administered, error_response

#: The menu goes by what people come to do. Django's goes by the app that a model happens to be in.
MENU = {
    "Planning": {
        "PlanTemplate": "Plans with inputs, for people and the model to start from.",
        "LanguageModel": "Endpoints, prices and which model does what.",
        "Budget": "Limits in USD or tokens for a namespace or a plan.",
        "Fact": "What runs have stored for later plans to recall.",
        "KeyValue": "Values that runs keep by name.",
    },
    "Connections": {
        "Secret": "Keys and passwords that steps use and nobody reads.",
        "McpServer": "Servers whose tools plans may call.",
        "Command": "The programs that plans may run.",
        "Database": "The databases that plans may query.",
    },
    "Automation": {
        "ScheduledPlan": "Plans that start by the clock.",
        "Webhook": "Addresses that are told of events.",
        "Delivery": "Each webhook call and its reply.",
        "Retention": "How long ended runs are kept.",
    },
    "People": {
        "Namespace": "Who may approve, when gates expire, and disabled tools.",
        "Membership": "Each person's role in each namespace.",
        "User": "Accounts and passwords.",
        "SocialAccount": "Which single sign-on identity opens which account.",
        "Token": "Everyone's API tokens.",
    },
    "Records, read-only": dict.fromkeys(
        ["Plan", "PlanVersion", "Step", "Run", "StepRun", "Approval", "Charge", "Event"], ""
    ),
}


class PlannerAdminSite(admin.AdminSite):
    site_header = "Planner admin"
    site_title = "Planner"
    index_title = "Admin"
    index_template = "admin/menu.html"

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(administered(request))

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next", "/admin/"))
        if self.has_permission(request):
            return redirect("admin:index")
        return error_response(request, 403, "The admin takes the role admin in a namespace.")

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_change_password")

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        allowed = {model["object_name"]: model for app in super().get_app_list(request) for model in app["models"]}
        sections = {
            heading: [allowed.pop(name) | {"about": about} for name, about in entries.items() if name in allowed]
            for heading, entries in MENU.items()
        } | {"Other": list(allowed.values())}
        return [
            {"name": heading, "app_url": "/admin/", "models": models} for heading, models in sections.items() if models
        ]
