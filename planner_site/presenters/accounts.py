"""Namespaces, members and tokens."""

from typing import TypedDict

from planner_site.presenters.values import Time, when
from plans.access import Actor
from plans.models import Membership, Namespace, Token


class NamespaceData(TypedDict):
    name: str
    role: str
    separate_approver: bool


class CallerData(TypedDict):
    user: str
    can_approve: bool
    namespaces: list[NamespaceData]


class MemberData(TypedDict):
    id: int
    namespace: str
    user: str
    role: str


class TokenData(TypedDict):
    id: int
    label: str
    prefix: str
    can_approve: bool
    created_at: Time
    revoked_at: Time | None


class NewTokenData(TokenData):
    token: str


def present_caller(actor: Actor) -> CallerData:
    namespaces: list[NamespaceData] = [
        {"name": each.name, "role": str(actor.roles[each.pk]), "separate_approver": each.separate_approver}
        for each in Namespace.objects.filter(pk__in=actor.roles)
    ]
    return {"user": actor.name, "can_approve": actor.can_approve, "namespaces": namespaces}


def present_member(member: Membership) -> MemberData:
    return {"id": member.pk, "namespace": member.namespace.name, "user": member.user.username, "role": str(member.role)}


def present_token(token: Token) -> TokenData:
    return {
        "id": token.pk,
        "label": token.label,
        "prefix": token.prefix,
        "can_approve": token.can_approve,
        "created_at": token.created_at.isoformat(),
        "revoked_at": when(token.revoked_at),
    }
