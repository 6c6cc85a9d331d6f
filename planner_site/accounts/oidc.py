"""Signing in through an OpenID Connect provider."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest

from plans.access import Actor
from plans.members import add_member
from plans.views.kit import error_response

log = logging.getLogger(__name__)


class OidcAdapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        """Whoever the provider vouches for gets an account, which opens nothing until it has a role."""
        return True

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """An address proves nothing, since many providers let people choose theirs: the owner must link the two."""
        newcomer = not sociallogin.is_existing and sociallogin.state.get("process") != "connect"
        if newcomer and (email := sociallogin.user.email) and User.objects.filter(email__iexact=email).exists():
            message = f"An account has the address {email}. Sign in with its password, then link single sign-on."
            raise ImmediateHttpResponse(error_response(request, 409, message))

    def on_authentication_error(self, request: HttpRequest, provider: Any, error: Any = None, **details: Any) -> None:
        cause = details.get("exception")
        log.warning("Single sign-on failed (%s): %r", error, getattr(cause, "__cause__", None) or cause)

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> Any:
        user = super().save_user(request, sociallogin, form)
        if settings.PLANNER_OIDC_ROLE:
            operator = Actor(None)
            add_member(operator.namespace("default"), user.get_username(), settings.PLANNER_OIDC_ROLE, by=operator)
        return user
