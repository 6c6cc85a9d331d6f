"""The one-time link that creates the first admin."""

from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from plans.access import Actor
from plans.events import audit
from plans.models import Membership, Namespace, Role
from plans.views.kit import error_response


class SetupForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "email"]
        labels = {"email": "Email (optional)"}
        help_texts = {"username": "", "email": "For notices of what waits for your approval."}


def setup_link(base_url: str) -> str | None:
    """The link to print at start-up, or None once the installation has an admin."""
    return None if _is_set_up() else base_url.rstrip("/") + reverse("setup", args=[_key()])


def setup(request: HttpRequest, key: str) -> HttpResponse:
    if _is_set_up() or not constant_time_compare(key, _key()):
        return error_response(request, 404, "This set-up link is wrong or has been used. Sign in instead.")
    form = SetupForm(request.POST or None, initial={"username": ""})
    form.fields["password1"].help_text = "At least 8 characters, and not a common password."
    form.fields["password2"].help_text = ""
    if not form.is_valid():
        return render(request, "account/setup.html", {"form": form}, status=400 if form.is_bound else 200)
    with transaction.atomic():
        # The lock makes two people with the link take turns, and the second finds it used.
        namespace, _ = Namespace.objects.select_for_update().get_or_create(name="default")
        if _is_set_up():
            return error_response(request, 409, "Someone has just used this set-up link.")
        form.instance.is_superuser = form.instance.is_staff = True
        user = form.save()
        Membership.objects.create(namespace=namespace, user=user, role=Role.ADMIN)
        audit(namespace.pk, "member.added", f"Set up Planner, with {user} as its admin.", by=Actor(user))
    login(request, user, "allauth.account.auth_backends.AuthenticationBackend")
    return redirect("/")


def _is_set_up() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def _key() -> str:
    """Derived from the installation's secret, so that every web process knows it and nothing need be stored."""
    return salted_hmac("planner", "set-up link", algorithm="sha256").hexdigest()[:40]
