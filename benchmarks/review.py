"""The review, editing and diff pages as a plan grows: `python -m benchmarks.review`.

Each figure is the server's CPU time for one request, the least of three, on SQLite in a scratch folder.
"""

import os
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import django
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

SIZES = (10, 500, 5000)


def spec(size: int, offset: int = 0) -> dict[str, Any]:
    """Five chains that cross: a fetch, then sums of two earlier results, with a write every twentieth step."""
    steps: list[dict[str, Any]] = []
    for n in range(size):
        if n < 5:
            call = {"tool": "fetch_url", "args": {"url": f"https://shop{n}.example/orders"}}
        elif n % 20 == 9:
            args = {"url": "https://chat.example/hook", "method": "POST", "body": f"{{{{ s{n - 5} }}}}"}
            call = {"tool": "http_request", "args": args}
        else:
            terms = f"{{{{ s{n - 5} }}}} + {{{{ s{n - 5 - n % 5 + (n + 1) % 5} }}}} + {n + offset}"
            call = {"tool": "calculate", "args": {"expression": terms}}
        steps.append({"id": f"s{n}", "description": f"Step number {n}", **call})
    return {"goal": f"{size:,} steps", "steps": steps}


def requests(size: int) -> dict[str, Callable[[], Any]]:
    # These need Django's apps.
    from django.contrib.auth.models import User

    from plans.access import Actor
    from plans.models import Namespace
    from plans.review import create_plan, edit_plan
    from tests.forms import signed_in, values

    by = Actor(User.objects.create_superuser(f"user{size}"))
    plan = create_plan(Namespace.objects.get(name="default"), spec(size), by=by)
    edit_plan(plan, 1, spec(size, 1), by=by)
    client, url, versions = signed_in(by), plan.get_absolute_url(), count(2)
    form = values(client.get(f"{url}steps/s7/").content)

    def post(do: str, **sent: Any) -> Any:
        return client.post(f"{url}steps/s7/", form | sent | {"do": do})

    return {
        "Review": lambda: client.get(url),
        "Diff of nearly every step": lambda: client.get(f"{url}versions/"),
        "YAML": lambda: client.get(f"{url}yaml/"),
        "Open a step's form": lambda: client.get(f"{url}steps/s7/"),
        "Check it while typing": lambda: post("check", **{"f.retries": "2"}),
        "Save it": lambda: post("save", version=(now := next(versions)), **{"f.description": f"After {now}"}),
    }


def measure(request: Callable[[], Any]) -> str:
    times = []
    for _ in range(3):
        with CaptureQueriesContext(connection) as queries:
            start = time.process_time()
            response = request()
            times.append(time.process_time() - start)
        assert response.status_code < 400, response.content
    return f"{min(times) * 1000:7,.0f} ms {len(queries):3} queries {len(response.content) / 1000:6,.0f} kB"


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    call_command("migrate", verbosity=0)
    columns = [{name: measure(request) for name, request in requests(size).items()} for size in SIZES]
    print(f"{'':26}", *(f"{size:>26,} steps" for size in SIZES), sep=" |")
    for name in columns[0]:
        print(f"{name:26}", *(column[name] for column in columns), sep=" |")


if __name__ == "__main__":
    main()
