"""The caller, their tokens, and the members of a namespace."""

from typing import Any

from rest_framework import serializers as fields

from planner_site.api.base import Body, Choice, Resource, operation
from planner_site.api.paging import InNamespace, Page, Paged, page
from planner_site.presenters.accounts import (
    CallerData,
    MemberData,
    NewTokenData,
    TokenData,
    present_caller,
    present_member,
    present_token,
)
from plans import members, tokens
from plans.models import Membership, Role, Token


class NewToken(Body):
    label = fields.CharField(default="", allow_blank=True, max_length=100)  # type: ignore[assignment]
    can_approve = fields.BooleanField(default=False, help_text="Only a token that may approve can make another.")


class MemberChange(Body):
    role = Choice(Role.values)


class NewMember(MemberChange):
    user = fields.CharField(max_length=150)
    namespace = fields.CharField(default="")
    password = fields.CharField(default="", trim_whitespace=False, max_length=1000, help_text="For a new user.")
    email = fields.CharField(default="", allow_blank=True, help_text="For a new user.")


class Me(Resource):
    @operation()
    def list(self) -> CallerData:
        """Say who you are, and your role in each of your namespaces."""
        return present_caller(self.by)


class Tokens(Resource):
    lookup_value_regex = "[0-9]{1,18}"

    @operation(query=Paged)
    def list(self, **paging: Any) -> Page[TokenData]:
        """List your own tokens."""
        return page(self.request, Token.objects.filter(user=self.by.user), present_token, **paging)

    @operation(body=NewToken, status=201)
    def create(self, **wishes: Any) -> NewTokenData:
        """Make a token for yourself. Only this reply holds it."""
        secret = tokens.create_token(self.request.user, by=self.by, **wishes)  # type: ignore[arg-type]
        return {**present_token(Token.objects.get(digest=tokens.digest(secret))), "token": secret}

    @operation(status=204)
    def destroy(self) -> None:
        """Revoke one of your tokens."""
        tokens.revoke_token(int(self.kwargs["id"]), by=self.by)


class Members(Resource):
    rows = Membership.objects.select_related("namespace", "user")

    @operation(query=InNamespace)
    def list(self, namespace: str = "", **paging: Any) -> Page[MemberData]:
        """List members."""
        return page(self.request, self.listed(namespace), present_member, "pk", **paging)

    @operation(body=NewMember, status=201)
    def create(self, namespace: str, user: str, role: str, **account: str) -> MemberData:
        """Add a member. Changing members takes an admin's token that may approve."""
        return present_member(members.add_member(self.by.namespace(namespace), user, role, by=self.by, **account))

    @operation(body=MemberChange)
    def partial_update(self, role: str) -> MemberData:
        """Change a member's role."""
        member = self.found()
        return present_member(members.set_role(member.namespace, member.user.username, role, by=self.by))

    @operation(status=204)
    def destroy(self) -> None:
        """Remove a member."""
        member = self.found()
        members.remove_member(member.namespace, member.user.username, by=self.by)
