"""Who belongs to a namespace, and in which role."""

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from plans.access import Actor
from plans.errors import Conflict, Forbidden, Invalid, NotFound
from plans.events import audit
from plans.format.previews import storable
from plans.format.problems import Problem
from plans.models import Membership, Namespace, Role


@transaction.atomic
def add_member(
    namespace: Namespace, username: str, role: str, *, by: Actor, password: str = "", email: str = ""
) -> Membership:
    """Give a user a role. A new user needs a password, unless the operator adds them: then they can use tokens only."""
    _begin(namespace, by, role)
    username = User.normalize_username(storable(username).strip())
    user = User.objects.filter(username__iexact=username).first()
    if user is None:
        if by.user and not password:
            raise Invalid(
                Problem(f"There is no user {username}. Give a first password to create one.", field="password")
            )
        user = _create_user(username, password, email)
    elif namespace.memberships.filter(user=user).exists():
        raise Conflict(Problem(f"{user} is already a member of {namespace}.", field="username"))
    elif password or email:
        raise Conflict(Problem(f"{user} already has an account: leave the password and email empty.", field="username"))
    membership = namespace.memberships.create(user=user, role=role)
    audit(namespace.pk, "member.added", f"Added {user} as {role}.", by=by, user=user.username, role=role)
    return membership


@transaction.atomic
def set_role(namespace: Namespace, username: str, role: str, *, by: Actor) -> Membership:
    _begin(namespace, by, role)
    membership = _membership(namespace, username)
    if (before := membership.role) != role:
        _keep_an_admin(membership, by)
        membership.role = role
        membership.save(update_fields=["role"])
        message = f"Changed {membership.user} from {before} to {role}."
        audit(namespace.pk, "member.changed", message, by=by, user=membership.user.username, role=role)
    return membership


@transaction.atomic
def remove_member(namespace: Namespace, username: str, *, by: Actor) -> None:
    _begin(namespace, by)
    membership = _membership(namespace, username)
    _keep_an_admin(membership, by)
    membership.delete()
    audit(namespace.pk, "member.removed", f"Removed {membership.user}.", by=by, user=membership.user.username)


def _begin(namespace: Namespace, by: Actor, role: str | None = None) -> None:
    by.require(Role.ADMIN, namespace.pk)
    if not by.can_approve:  # Else a token that can't approve could make itself an account that can.
        raise Forbidden("Managing members takes a token made with --can-approve.")
    if role is not None and role not in Role.values:
        raise Invalid(Problem(f"A role is one of {', '.join(Role.values)}.", field="role"))
    # Two admins who demote each other at once must take turns.
    Namespace.objects.select_for_update(no_key=True).get(pk=namespace.pk)


def _create_user(username: str, password: str, email: str) -> User:
    user = User(username=username, email=email)
    try:
        user.clean_fields(exclude=["password"])
        if password:
            validate_password(password, user)
    except ValidationError as error:
        faults = error.message_dict if hasattr(error, "error_dict") else {"password": error.messages}
        raise Invalid(*(Problem(text, field=name) for name, texts in faults.items() for text in texts)) from None
    user.set_password(password or None)
    user.save()
    return user


def _membership(namespace: Namespace, username: str) -> Membership:
    found = namespace.memberships.select_related("user").filter(user__username__iexact=storable(username)).first()
    if found is None:
        raise NotFound(f"{username} is not a member of {namespace}.")
    return found


def _keep_an_admin(leaving: Membership, by: Actor) -> None:
    """Superusers and the operator manage every namespace, so they can't lock anyone out."""
    if leaving.role != Role.ADMIN or by.user is None or by.user.is_superuser:
        return
    admins = leaving.namespace.memberships.filter(role=Role.ADMIN, user__is_active=True)
    if not admins.exclude(pk=leaving.pk).exists():
        raise Conflict(f"{leaving.user} is the only admin of {leaving.namespace}. Make someone else an admin first.")


def user_named(username: str) -> User:
    if user := User.objects.filter(username__iexact=storable(username)).first():
        return user
    raise NotFound(f"There is no user {username}.")


def ensure_namespace(name: str, *, by: Actor) -> Namespace:
    """The namespace of that name, made if it is new."""
    if by.user and not by.user.is_superuser:
        raise Forbidden("Only a site admin can make a namespace.")
    try:
        Namespace(name=name).clean_fields()
    except ValidationError as error:
        raise Invalid(Problem(" ".join(error.messages), field="namespace")) from None
    vars(by).pop("roles", None)  # They are cached, and may gain this one.
    return Namespace.objects.get_or_create(name=name)[0]
