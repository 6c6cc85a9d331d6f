"""The pages for errors that no view caught."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from plans.views.kit import error_response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = (
        "The request was too large or malformed, or used a host name that isn't this server's. "
        "To serve another name, set PLANNER_URL or ALLOWED_HOSTS."
    )
    return _plain("That didn't work", message, 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 403, "Your role doesn't allow this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "There is no page at this address.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = f"This form is from an earlier sign-in or another site. Reload the page and send it again. ({reason})"
    return error_response(request, 403, message)


def server_error(request: HttpRequest) -> HttpResponse:
    return _plain("Something went wrong", "The fault is on the server, and its log has the details.", 500)


def _plain(heading: str, message: str, status: int) -> HttpResponse:
    """Rendered without the request, whose session or database may be what is broken."""
    return HttpResponse(render_to_string("error.html", {"heading": heading, "message": message}), status=status)
