"""Who may do what."""

import re
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Model, Q, QuerySet

from plans.errors import Forbidden, Invalid, NotFound
from plans.models import Membership, Namespace, Role

_RANK = {role: rank for rank, role in enumerate(Role.values)}


@dataclass
class Actor:
    """Whoever acts, for the length of one request.

    With no user it is the operator at the command line, who holds the database and so every role.
    """

    user: User | None
    #: False for a token that was made without the right to approve.
    can_approve: bool = True

    @property
    def name(self) -> str:
        return self.user.get_username() if self.user else "operator"

    @cached_property
    def roles(self) -> dict[int, str]:
        """The role in each namespace, by the namespace's id."""
        if self.user is None or (self.user.is_active and self.user.is_superuser):
            return dict.fromkeys(Namespace.objects.values_list("pk", flat=True), Role.ADMIN)
        memberships = Membership.objects.filter(user=self.user, user__is_active=True)
        return dict(memberships.values_list("namespace_id", "role"))

    def has(self, role: Role, namespace_id: int) -> bool:
        return _RANK.get(self.roles.get(namespace_id, ""), -1) >= _RANK[role]

    def require(self, role: Role, namespace_id: int) -> None:
        if namespace_id not in self.roles:
            raise NotFound("There is no such thing in your namespaces.")
        if not self.has(role, namespace_id):
            raise Forbidden(f"This takes the role {role}; yours is {self.roles[namespace_id]}.")

    def require_approver(self, namespace: Namespace, *author_ids: int | None) -> None:
        """Check the right to approve something that these users wrote."""
        self.require(Role.APPROVER, namespace.pk)
        if not self.can_approve:
            raise Forbidden("This token can't approve anything. Make one with --can-approve.")
        if namespace.separate_approver and (self.user.pk if self.user else None) in author_ids:
            raise Forbidden(f"In {namespace}, someone other than the author must approve.")

    def namespace(self, name: str | None = None) -> Namespace:
        """The namespace of that name. Without a name: `default`, or else the first that the actor belongs to."""
        mine = list(Namespace.objects.filter(pk__in=self.roles))
        found = next((each for each in mine if each.name == (name or "default")), None)
        if found is None and (name or not mine):
            raise NotFound(f"You belong to no namespace{f' called {name}' if name else ''}.")
        return found or mine[0]

    def visible[M: Model](self, rows: QuerySet[M], namespace: str | None = None) -> QuerySet[M]:
        """Narrow rows that have a namespace to the actor's, or to the one of them with this name."""
        return rows.filter(namespace_id__in=[self.namespace(namespace).pk] if namespace else list(self.roles))

    def find[M: Model](self, rows: QuerySet[M], id: object) -> M:
        """One visible row, by its id or by the first characters of a UUID."""
        found = []
        if rows.model._meta.pk.get_internal_type() == "UUIDField":
            if starts := id_starts(str(id), shortest=4):
                # The namespace is checked here so that SQLite keeps to the primary key's index.
                found = list(rows.filter(starts).order_by()[:50])
        elif re.fullmatch(r"[0-9]{1,18}", str(id)):
            found = list(rows.filter(pk=int(str(id))))
        found = [row for row in found if row.serializable_value("namespace") in self.roles]
        if len(found) > 1:
            raise Invalid(f"Several ids start with {id}; give more of it.")
        if not found:
            raise NotFound(f"There is no {rows.model._meta.verbose_name} {id}.")
        return found[0]


def id_starts(text: str, shortest: int = 8) -> Q | None:
    """Rows whose UUID starts with the text, if it looks like the start of one."""
    digits = text.lower().replace("-", "")
    if not re.fullmatch(rf"[0-9a-f]{{{shortest},32}}", digits):
        return None
    return Q(pk__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))
