"""Signing in through an OpenID Connect provider."""

from typing import Any

from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from plans.access import Actor
from plans.members import add_member


class OidcAdapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        """Whoever the provider vouches for gets an account, which opens nothing until it has a role."""
        return True

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> Any:
        user = super().save_user(request, sociallogin, form)
        if settings.PLANNER_OIDC_ROLE:
            operator = Actor(None)
            add_member(operator.namespace("default"), user.get_username(), settings.PLANNER_OIDC_ROLE, by=operator)
        return user
