"""Mail that tells approvers that something waits for them. It holds only links to pages, which decide nothing."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage
from django.db.models import Q
from django.dispatch import receiver
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.text import Truncator

from execution.models import Approval, Notice, Run
from plans.events import recorded
from plans.models import Event, Plan, Role
from plans.pooling import release_connection

log = logging.getLogger(__name__)

#: Gates that open together go in one mail.
GATHER = timedelta(seconds=2)
#: The least time between two mails about one run.
QUIET = timedelta(minutes=5)
#: Seconds before each retry.
BACK_OFF = (10, 60, 300, 1800, 3600, 4 * 3600, 18 * 3600)
LISTED = 10


@receiver(recorded)
def note_requests(events: Sequence[Event], **_: Any) -> None:
    if not settings.EMAIL_URL:
        return
    subjects = {e.run_id or e.plan_id for e in events if e.type in ("approval.requested", "schedule.review")}
    now = timezone.now()
    Notice.objects.bulk_create(
        (Notice(subject=subject, requested_at=now, due_at=now + GATHER) for subject in sorted(filter(None, subjects))),
        update_conflicts=True,
        unique_fields=["subject"],
        update_fields=["requested_at"],
    )


def send_due() -> None:
    """Send the mail that is owed. A mail server's failure ends the round, so that it holds few threads."""
    owed = Notice.objects.filter(requested_at__isnull=False, due_at__lte=timezone.now()).order_by("due_at")
    while settings.EMAIL_URL and (notice := owed.first()):
        row = Notice.objects.filter(pk=notice.pk)
        # Moving the time on is the claim, the quiet after a mail, and the retry after a crash.
        if not row.filter(due_at=notice.due_at).update(due_at=timezone.now() + QUIET):
            continue
        try:
            mail = _mail_about(notice.subject)
            release_connection()
            sent = mail and mail.send()
        except (OSError, ValueError) as error:
            log.warning("The mail to approvers about %s wasn't sent: %s", notice.subject, error)
            if notice.failures < len(BACK_OFF):
                due_at = timezone.now() + timedelta(seconds=BACK_OFF[notice.failures])
                row.update(due_at=due_at, failures=notice.failures + 1)
                return
            sent = 0
        row.update(failures=0, **({} if sent else {"due_at": timezone.now()}))
        row.filter(requested_at=notice.requested_at).update(requested_at=None)


def _mail_about(subject: UUID) -> EmailMessage | None:
    """None if nothing waits any more, or if nobody can be told."""
    waiting = Approval.objects.filter(run_id=subject, decided_at=None).order_by("created_at", "step_id")
    run = Run.objects.filter(pk=subject).select_related("plan__namespace", "version").first()
    plan = run.plan if run else Plan.objects.filter(pk=subject).first()
    count = waiting.count()
    if plan is None or not (count or (run is None and plan.status != Plan.Status.APPROVED)):
        return None
    if not (addresses := _approvers(plan)):
        return None
    goal = " ".join((run.version.spec["goal"] if run else plan.goal)[:1000].split())
    context = {
        "site": settings.PLANNER_URL,
        "goal": Truncator(goal).chars(300),
        "plan": plan,
        "run": run,
        "count": count,
        "approvals": waiting[:LISTED],
        "more": max(count - LISTED, 0),
    }
    title = f"{'Approval' if run else 'Review'} needed: {Truncator(goal).chars(70)}"
    body = render_to_string("mail/approvers.txt", context)
    return EmailMessage(title, body, to=addresses, headers={"Auto-Submitted": "auto-generated"})


def _approvers(plan: Plan) -> list[str]:
    members = Q(memberships__namespace=plan.namespace_id, memberships__role__in=[Role.APPROVER, Role.ADMIN])
    users = User.objects.filter(members | Q(is_superuser=True), is_active=True, email__contains="@")
    return sorted(set(users.values_list("email", flat=True)))
