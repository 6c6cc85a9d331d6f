"""Takes out of the admin what libraries put there and Planner doesn't use."""

import allauth.account.admin  # noqa: F401  It must have registered before it can be unregistered.
from allauth.account.models import EmailAddress
from django.contrib import admin

admin.site.unregister(EmailAddress)
