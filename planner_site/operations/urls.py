from django.urls import path

from planner_site.operations import views

urlpatterns = [
    path("healthz", views.healthz),
]
