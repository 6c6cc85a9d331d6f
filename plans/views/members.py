"""The members page, and one's own API tokens."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from plans.members import add_member, remove_member, set_role
from plans.models import Role, Token
from plans.tokens import create_token, revoke_token
from plans.views.kit import PageRequest, action, go, page, refusals_on
from plans.views.paging import paged

ROLES = {
    Role.VIEWER: "Sees plans, runs, files and usage.",
    Role.AUTHOR: "Also writes plans and starts approved ones.",
    Role.APPROVER: "Also approves plans and decides what waits.",
    Role.ADMIN: "Also manages members, budgets, secrets and webhooks.",
}


class MemberForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "off"}))
    role = forms.ChoiceField(choices=Role.choices, initial=Role.AUTHOR)
    password = forms.CharField(
        label="First password",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
        help_text="Only for someone who has no account yet.",
    )
    email = forms.EmailField(required=False, help_text="Optional, for a new account. Approvers get mail there.")


class TokenForm(forms.Form):
    label = forms.CharField(label="What is it for?", max_length=100, required=False)
    can_approve = forms.BooleanField(
        label="It may approve",
        required=False,
        help_text="Leave this off for an agent, or it can approve its own plans.",
    )


@page
def members(request: PageRequest) -> HttpResponse:
    form = MemberForm(request.POST or None)
    if form.is_bound:
        request.actor.require(Role.ADMIN, request.namespace.pk)
    if form.is_valid():
        with refusals_on(form):
            added = add_member(request.namespace, by=request.actor, **form.cleaned_data)
            messages.success(request, f"Added {added.user} as {added.role}.")
            return go(request, "/members/")
    rows = request.namespace.memberships.select_related("user").order_by("user__username")
    context = {"form": form, "page": paged(request, rows, 100), "roles": ROLES.items()}
    return render(request, "namespace/members.html", context, status=400 if form.is_bound else 200)


@action
def change_member(request: PageRequest) -> HttpResponse:
    changed = set_role(
        request.namespace, request.POST.get("username", ""), request.POST.get("role", ""), by=request.actor
    )
    messages.success(request, f"{changed.user} is now {changed.role}.")
    return go(request, "/members/")


@action
def drop_member(request: PageRequest) -> HttpResponse:
    remove_member(request.namespace, username := request.POST.get("username", ""), by=request.actor)
    messages.success(request, f"Removed {username}.")
    return go(request, "/members/")


@never_cache
@page
def tokens(request: PageRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST if request.method == "POST" else None), ""
    if form.is_valid():  # No redirect: the token would have to be stored somewhere to survive it.
        secret, form = create_token(request.user, by=request.actor, **form.cleaned_data), TokenForm()
    rows = Token.objects.filter(user=request.user).order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    context = {"form": form, "secret": secret, "page": paged(request, rows), "url": settings.PLANNER_URL}
    return render(request, "namespace/tokens.html", context, status=400 if form.is_bound else 200)


@action
def drop_token(request: PageRequest, id: int) -> HttpResponse:
    revoke_token(id, by=request.actor)
    messages.success(request, "Revoked the token.")
    return go(request, "/tokens/")
