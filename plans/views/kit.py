"""What every page starts from: who asks, in which namespace, and how a refusal is shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.db.models import Model, QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.utils.cache import patch_cache_control, patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh, reswap, retarget
from django_htmx.middleware import HtmxDetails

from plans.access import Actor
from plans.errors import Forbidden, Refusal
from plans.models import Namespace, Role

type View = Callable[..., HttpResponseBase]
_HEADINGS = {400: "That didn't work", 403: "Not allowed", 404: "Not found", 409: "Things have moved on"}


class PageRequest(HttpRequest):
    """A request as `@page` hands it on. Templates see the same names: `{% if request.can.author %}`."""

    user: User
    htmx: HtmxDetails
    actor: Actor
    namespaces: list[Namespace]
    namespace: Namespace
    role: str
    can: dict[str, bool]


def page(view: View) -> View:
    """A signed-in page. A refusal becomes an error page, or for htmx a toast, with the refusal's status.

    The namespace is the form's or query's `namespace`, else the one last seen in this browser.
    A form that creates something carries it as a hidden field, because another tab may have switched.
    """

    @wraps(view)
    def serve(request: PageRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return HttpResponseClientRefresh() if request.htmx else redirect_to_login(request.get_full_path())
        try:
            _identify(request)
            response = view(request, *args, **kwargs)
        except Refusal as refusal:
            return error_response(request, refusal.status, str(refusal))
        # A poll from a tab in the background must not switch the namespace under the one in front.
        if not request.htmx and request.COOKIES.get("namespace") != request.namespace.name:
            response.set_cookie(
                "namespace", request.namespace.name, 365 * 86400, secure=request.is_secure(), samesite="Lax"
            )
        patch_vary_headers(response, ["HX-Request"])
        patch_cache_control(response, private=True, no_cache=True)
        return response

    return serve


def action(view: View) -> View:
    """A page that changes something, and so answers only POST."""
    return require_POST(page(view))


def find[M: Model](request: PageRequest, rows: QuerySet[M], id: object) -> M:
    """One row that the actor may see. Its namespace becomes the page's."""
    row = request.actor.find(rows, id)
    _enter(request, next(each for each in request.namespaces if each.pk == row.serializable_value("namespace")))
    return row


def go(request: PageRequest, url: str) -> HttpResponse:
    """Send the browser to another page, whether or not htmx asked."""
    return HttpResponseClientRedirect(url) if request.htmx else HttpResponseRedirect(url)


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Put a refusal of what was typed on the validated form, so that it can be shown again with nothing lost."""
    try:
        yield
    except Refusal as refusal:
        if refusal.status in (403, 404):
            raise
        for problem in refusal.problems:
            if problem.field in form.fields and not problem.step:
                form.add_error(problem.field, problem.message)
            else:
                form.add_error(None, str(problem))


def error_response(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.headers.get("HX-Request"):
        toast = render(request, "parts/toast.html", {"level": "error", "message": message}, status=status)
        toast["HX-Reselect"], toast["HX-Push-Url"] = ".notice", "false"
        return reswap(retarget(toast, "#toasts"), "innerHTML")
    back = request.headers.get("Referer", "") if request.method == "POST" else ""
    back = back if url_has_allowed_host_and_scheme(back, request.headers.get("Host")) else ""
    context = {"heading": _HEADINGS[status], "message": message, "back": back}
    return render(request, "error.html", context, status=status)


def actor_of(request: HttpRequest) -> Actor:
    """The signed-in user as an actor, made once for the request."""
    request = cast(PageRequest, request)
    if not hasattr(request, "actor"):
        request.actor = Actor(request.user)
    return request.actor


def administered(request: HttpRequest) -> list[int]:
    """The ids of the namespaces in which the user is an admin."""
    if not request.user.is_authenticated:
        return []
    return [pk for pk, role in actor_of(request).roles.items() if role == Role.ADMIN]


def _identify(request: PageRequest) -> None:
    actor = actor_of(request)
    request.namespaces = list(Namespace.objects.filter(pk__in=actor.roles))
    if not request.namespaces:
        raise Forbidden(f"You are signed in as {actor.name}, but belong to no namespace yet. Ask an admin to add you.")
    mine = {each.name: each for each in request.namespaces}
    _enter(request, mine.get(request.COOKIES.get("namespace", "")) or mine.get("default") or request.namespaces[0])
    if name := request.POST.get("namespace") or request.GET.get("namespace"):
        _enter(request, mine.get(name) or actor.namespace(name))


def _enter(request: PageRequest, namespace: Namespace) -> None:
    request.namespace, request.role = namespace, request.actor.roles[namespace.pk]
    request.can = {role.value: request.actor.has(role, namespace.pk) for role in Role}
