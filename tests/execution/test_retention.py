from datetime import timedelta

import time_machine
from django.utils import timezone

from execution.models import Delivery, Retention, Run, StepRun
from execution.retention import prune
from execution.runs import cancel_run
from execution.webhooks import create_webhook
from plans.files import run_files
from plans.models import Event, Namespace

LARGE = {"id": "large", "tool": "probe", "args": {"name": "large", "value": "x" * 200_000}}
NOTE = {"id": "note", "tool": "write_file", "args": {"path": "note.txt", "content": "hello"}}


def prune_after(days):
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        prune()


def test_old_runs_go_with_their_files_only_once_an_admin_says_so(finish, approved, namespace, member, client, settings):
    def stored(run):
        return list(settings.MEDIA_ROOT.glob(f"*/{run.pk}/*"))

    boss = member("boss", "admin")
    done, gated = finish(approved(LARGE, NOTE)), approved(LARGE, NOTE | {"approval": True})
    waiting, cancelled = finish(gated), cancel_run(finish(gated), by=boss)
    Retention.objects.create(namespace=Namespace.objects.create(name="other"), days=1)
    prune_after(1000)
    client.force_login(boss.user)
    assert "errorlist" in client.post("/admin/execution/retention/add/", {"namespace": namespace.pk, "days": 0}).text
    client.post("/admin/execution/retention/add/", {"namespace": namespace.pk, "days": 30})
    prune_after(29)
    assert (Run.objects.count(), len(stored(done))) == (3, 2)

    prune_after(31)
    assert Run.objects.get() == waiting and stored(waiting)
    assert not (stored(done) or stored(cancelled) or run_files(done.pk) or StepRun.objects.exclude(run=waiting))
    left = Event.objects.filter(run_id__in=[done.pk, cancelled.pk])
    assert list(left.values_list("type", "actor")) == [("run.cancelling", "boss")]
    assert Event.objects.get(type="retention.pruned").data == {"runs": 2}


def test_the_delivery_log_is_pruned_but_what_is_still_owed_stays(namespace, member, receiver):
    boss = member("boss", "admin")
    first = create_webhook(namespace, receiver.url, by=boss, events=["*"])
    first.deliveries.update(status="delivered", due_at=None)
    create_webhook(namespace, receiver.url, by=boss)
    Retention.objects.create(namespace=namespace, days=1)
    prune_after(2)
    assert Delivery.objects.get().status == "pending"
