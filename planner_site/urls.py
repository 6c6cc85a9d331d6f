from django.contrib import admin
from django.urls import include, path

from planner_site.operations.metrics import metrics

admin.autodiscover()

urlpatterns = [
    path("admin/", admin.site.urls),
    path("metrics", metrics),
    path("api/v1/", include("planner_site.api.urls")),
    path("accounts/", include("planner_site.accounts.urls")),
    path("", include("execution.urls")),
    path("", include("plans.urls")),
]

handler400 = "planner_site.errors.bad_request"
handler403 = "planner_site.errors.forbidden"
handler404 = "planner_site.errors.not_found"
handler500 = "planner_site.errors.server_error"
