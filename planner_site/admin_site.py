"""The admin's door: open to every namespace's admins, and only through the throttled sign-in page."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from plans.views.kit import administered, error_response


class PlannerAdminSite(admin.AdminSite):
    site_header = "Planner admin"
    site_title = "Planner"
    index_title = "Admin"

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
