"""/healthz and /readyz, for load balancers and supervisors."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from planner_site.operations import checks


class ProbeMiddleware(MiddlewareMixin):
    """Answers ahead of the checks on host and scheme, since probes come straight to the port by its address."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.method not in ("GET", "HEAD"):
            return None
        if request.path_info in ("/healthz", "/healthz/"):
            return _reply({})  # It asks nothing of the database, whose trouble a restart wouldn't cure.
        if request.path_info in ("/readyz", "/readyz/"):
            return _reply(_readiness())
        return None


def _readiness() -> dict[str, str]:
    """Statuses only: the details name hosts and paths, and anyone may ask."""
    found = {"database": checks.database(), "broker": checks.broker()}
    if found["database"].status == "ok":
        found |= {"workers": checks.workers(), "schedules": checks.schedules()}
    return {name: finding.status for name, finding in found.items()}


def _reply(statuses: dict[str, str]) -> HttpResponse:
    failed = "failed" in statuses.values()
    body = {"status": "failed" if failed else "ok", **statuses}
    return JsonResponse(body, status=503 if failed else 200, headers={"Cache-Control": "no-store"})
