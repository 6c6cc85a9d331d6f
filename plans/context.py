"""What a namespace knows that bears on a goal, for the planner to read."""

import logging

from plans import passages, relevance, secrets
from plans.connections import mcp_servers
from plans.format.references import as_text, resolve
from plans.models import Fact, Namespace
from plans.tools import Effect, ToolError

FACTS = 5
PASSAGES = 3
NOTE_CHARACTERS = 2_000
SOURCE_SECONDS = 20
log = logging.getLogger(__name__)


def planning_context(namespace: Namespace, goal: str) -> list[str]:
    """Stored facts, passages of uploaded documents and the replies of MCP context sources, each naming its origin."""
    # A fact that a web page dictated must not write the next plan, which a schedule may run unread.
    facts = relevance.best(Fact.objects.filter(namespace=namespace, untrusted=False), goal, FACTS, "-importance", "-pk")
    notes = [f"Stored fact: {fact.content}" for fact in facts]
    notes += [f"From the uploaded file {p.file.path}: {p.text}" for p in passages.find(namespace.pk, goal, PASSAGES)]
    for source in list(mcp_servers.enabled_tools(namespace.pk)):
        if source.context_arguments is None or source.effect is not Effect.READ:
            continue
        arguments = resolve(source.context_arguments, {"goal": goal, "namespace": namespace.name})
        try:
            if found := mcp_servers.call(source, arguments, SOURCE_SECONDS):
                notes.append(f"From {source}: {as_text(found)}")
        except ToolError as error:
            log.warning("Planning goes on without the context source %s: %s", source, error)
    return [note[:NOTE_CHARACTERS] for note in secrets.redact(notes, namespace.pk)] if notes else []
