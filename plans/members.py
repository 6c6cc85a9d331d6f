"""Users, namespaces and who belongs where."""

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model

from plans.access import Actor
from plans.errors import Conflict, Forbidden, Invalid, NotFound
from plans.events import audit
from plans.format.previews import storable
from plans.format.problems import Problem
from plans.models import Membership, Namespace, Role


def user_named(name: str) -> User:
    if user := User.objects.filter(username=storable(name)).first():
        return user
    raise NotFound(Problem(f"There is no user {name}.", field="user"))


@transaction.atomic
def add_user(
    name: str, role: str, namespace: str, *, by: Actor, password: str | None = None, email: str = ""
) -> Membership:
    """Give a user a role, creating the user and the namespace if they are new. Without a password, only tokens work."""
    if by.user and not by.user.is_superuser:
        raise Forbidden("Only a site admin can create users and namespaces.")
    user = User.objects.filter(username=storable(name)).first() or User(username=name)
    user.email = email or user.email
    if password or not user.pk:
        user.set_password(password or None)
    _save(user)
    if password:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise Invalid(*(Problem(message, field="password") for message in error.messages)) from None
    home = Namespace.objects.filter(name=storable(namespace)).first() or Namespace(name=namespace)
    _save(home)
    return set_role(home, user, role, by=Actor(by.user, by.can_approve))


@transaction.atomic
def set_role(namespace: Namespace, user: User, role: str, *, by: Actor) -> Membership:
    _require_admin(namespace, by)
    if role not in Role.values:
        raise Invalid(Problem(f"A role is one of {', '.join(Role.values)}.", field="role"))
    if role != Role.ADMIN:
        _keep_an_admin(namespace, user, by)
    membership, _ = Membership.objects.update_or_create(namespace=namespace, user=user, defaults={"role": role})
    audit(namespace.pk, "member.changed", f"Made {user} {role}.", by=by, user=user.get_username(), role=role)
    return membership


@transaction.atomic
def remove_member(membership: Membership, *, by: Actor) -> None:
    namespace, user = membership.namespace, membership.user
    _require_admin(namespace, by)
    _keep_an_admin(namespace, user, by)
    membership.delete()
    audit(namespace.pk, "member.removed", f"Removed {user}.", by=by, user=user.get_username())


def _require_admin(namespace: Namespace, by: Actor) -> None:
    by.require(Role.ADMIN, namespace.pk)
    if not by.can_approve:  # Or it could hand the right to approve to an account of its choosing.
        raise Forbidden("Changing members takes a token that may approve.")


def _keep_an_admin(namespace: Namespace, leaving: User, by: Actor) -> None:
    if by.user and not by.user.is_superuser:
        admins = namespace.memberships.select_for_update().filter(role=Role.ADMIN)
        if [each.user_id for each in admins] == [leaving.pk]:
            raise Conflict(f"{leaving} is the only admin of {namespace}. Make another one first.")


def _save(row: Model) -> None:
    try:
        row.full_clean()
    except ValidationError as error:
        faults = error.message_dict.items()
        raise Invalid(*(Problem(" ".join(messages), field=field) for field, messages in faults)) from None
    row.save()
