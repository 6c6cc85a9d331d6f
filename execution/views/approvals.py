"""The inbox, and one approval's page."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from execution.approvals import decide, decide_many
from execution.models import Approval, Run
from execution.views.decisions import Card, with_context
from execution.views.inbox import counted, drafts, open_approvals
from plans.errors import Invalid
from plans.models import Role
from plans.views.kit import PageRequest, action, find, go, page, refusals_on
from plans.views.paging import paged

PER_PAGE = 20


@page
def inbox(request: PageRequest) -> HttpResponse:
    """Spans all of the user's namespaces, so that nothing waits unseen behind the switch."""
    mine, show = request.actor.roles, request.GET.get("show")
    run = find(request, Run.objects.only("namespace"), request.GET["run"]) if request.GET.get("run") else None
    if show == "drafts":
        found, cards = paged(request, drafts(mine)), []
    else:
        decided = request.actor.visible(Approval.objects.filter(decided_at__isnull=False)).order_by("-decided_at")
        rows = decided if show == "decided" else open_approvals(mine)
        found = paged(request, with_context(rows.filter(run=run) if run else rows), PER_PAGE)
        cards = [Card(approval, request.actor) for approval in found.rows]
    gates = [
        card for card in cards if card.approval.kind == "gate" and card.may_decide and not card.approval.decided_at
    ]
    context = {"page": found, "cards": cards, "show": show, "run": run, "gates": len(gates)}
    context |= {"waiting": counted(open_approvals(mine)), "drafts": counted(drafts(mine))}
    return render(request, "approvals/inbox.html", context)


@page
def approval(request: PageRequest, id: str) -> HttpResponse:
    found = find(request, with_context(Approval.objects.all()), id)
    if request.method != "POST":
        return render(request, "approvals/approval.html", {"card": Card(found, request.actor, whole=True)})
    request.actor.require(Role.APPROVER, found.namespace_id)
    card = Card(found, request.actor, whole=True, posted=request.POST)
    if card.form.is_valid():
        with refusals_on(card.form):
            decision, comment = request.POST.get("decision", ""), card.form.cleaned_data["comment"]
            card.approval = decide(found, decision, by=request.actor, value=card.form.value(), comment=comment)
            if not request.htmx:
                return go(request, found.get_absolute_url())
    status = 200
    if card.form.errors:
        found.refresh_from_db(fields=["decision", "decided_at", "decided_by", "comment", "value"])
        status = 409 if found.decided_at else 400
    template = "approvals/_card.html" if request.htmx else "approvals/approval.html"
    context = {"card": card, "on_run": "on_run" in request.POST}
    return trigger_client_event(render(request, template, context, status=status), "approvals-changed", after="swap")


@action
def decide_chosen(request: PageRequest) -> HttpResponse:
    if not (ids := request.POST.getlist("chosen")):
        raise Invalid("Tick the gates to decide first.")
    chosen = [request.actor.find(Approval.objects.filter(kind=Approval.Kind.GATE), id) for id in ids]
    decision = request.POST.get("decision", "")
    decided = decide_many(chosen, decision, by=request.actor, comment=request.POST.get("comment", ""))
    messages.success(request, f"{'Approved' if decision == 'approve' else 'Denied'} {len(decided)}.")
    return go(request, f"/approvals/?{request.GET.urlencode()}")
