from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("", include("planner_site.operations.urls")),
    path("api/v1/", include("planner_site.api.urls")),
]
