"""API tokens. Only a digest is stored, so a copy of the database opens nothing."""

import secrets
from hashlib import sha256

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from plans.access import Actor
from plans.errors import Forbidden, NotFound
from plans.events import audit
from plans.models import Token


def digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def create_token(user: User, *, by: Actor, can_approve: bool = False, label: str = "") -> str:
    """Make a token and return it, for the only time."""
    if by.user not in (None, user) or (can_approve and not by.can_approve):
        raise Forbidden("You can make tokens only for yourself, and with no more rights than you have.")
    secret = f"pln_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        user=user, label=label[:100], prefix=secret[:10], digest=digest(secret), can_approve=can_approve
    )
    _record(token, "token.created", "Made", by)
    return secret


@transaction.atomic
def revoke_token(token_id: int, *, by: Actor) -> None:
    mine = Token.objects.filter(user=by.user) if by.user else Token.objects.all()
    if not mine.filter(pk=token_id, revoked_at=None).update(revoked_at=timezone.now()):
        raise NotFound(f"You have no token {token_id}.")
    _record(mine.get(pk=token_id), "token.revoked", "Revoked", by)


def _record(token: Token, type: str, verb: str, by: Actor) -> None:
    """In the trail of every namespace that the token opens."""
    right = "can" if token.can_approve else "can't"
    message = f"{verb} the token {token.prefix}… of {token.user}, which {right} approve."
    for namespace_id in Actor(token.user).roles:
        audit(namespace_id, type, message, by=by, token=token.pk)


def actor_for_token(secret: str) -> Actor | None:
    usable = Token.objects.select_related("user").filter(revoked_at=None, user__is_active=True)
    token = next(iter(usable.filter(digest=digest(secret))), None)
    return Actor(token.user, token.can_approve) if token else None
