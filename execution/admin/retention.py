from django.contrib import admin

from execution.models import Retention
from plans.admin.base import NamespaceAdmin


@admin.register(Retention)
class RetentionAdmin(NamespaceAdmin):
    list_display = ["namespace", "days"]
    list_filter = ["namespace"]
    search_fields = ["namespace__name"]
