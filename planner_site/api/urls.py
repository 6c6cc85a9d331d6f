from django.urls import re_path
from rest_framework.routers import SimpleRouter

from planner_site.api import plans
from planner_site.api.errors import no_such_route

router = SimpleRouter()
router.register("plans", plans.Plans, "plan")

app_name = "api"
urlpatterns = [*router.urls, re_path("", no_such_route)]
