"""How a run ends."""

from dataclasses import dataclass
from typing import Any

from execution.rules.flow import Flow
from execution.rules.records import ENDED, Mark
from execution.rules.verdicts import failure_mark, failure_text
from plans.format.references import MissingKey, NoValue


@dataclass(frozen=True)
class Ending:
    status: str
    output: Any = None
    error: str = ""
    #: Every failure asks for a replan.
    replan: bool = False


def ending(flow: Flow, only_step: str = "") -> Ending | None:
    """How a run with nothing in flight ends if left to itself, or None if it has more to do."""
    if flow.finish is not None:
        return _early(flow)
    if flow.open:
        return None
    if only_step:
        node = flow.nodes[only_step]
        if node.record.status == "completed":
            return Ending("completed", node.output(flow.setting.read))
        return Ending("failed", error=f"{only_step} {node.record.status}: {node.record.error}")
    if failed := [node for node in flow.top if node.fails]:
        return Ending("failed", error=failure_text(failed), replan=failure_mark(failed) == Mark.REPLAN)
    try:
        return Ending("completed", flow.result_of(flow.graph.spec.output, flow.scope, flow.top)[0])
    except MissingKey as error:
        return Ending("failed", error=f"output: {error}")
    except NoValue:
        return Ending("completed")


def _early(flow: Flow) -> Ending | None:
    if flow.has_unknown:
        return None
    failed = [
        node
        for node in flow.nodes.values()
        if node.fails and node.role != "call" and all(each.step.on_failure != "continue" for each in node.lineage())
    ]
    if failed:
        return Ending("failed", error=failure_text(failed))
    return Ending("completed", flow.setting.read(flow.finish.stored_output) if flow.finish else None)


def close(flow: Flow) -> None:
    """Give every step that is still open its last status. An `unknown` one stays so: that is the truth."""
    finished = flow.nodes.get(flow.finish.key) if flow.finish else None
    around = set(finished.lineage()) if finished else set()
    for node in flow.nodes.values():
        record = node.record
        if record.status in ENDED or record.status == "unknown":
            continue
        if finished and node in around:
            flow.complete(node, finished.output(flow.setting.read), finished.record.stored_output)
        elif flow.finish and record.status == "pending":
            flow.changes.move(record, "skipped", f"{flow.finish.key} ended the run early.", mark=Mark.ABSENT)
        else:
            flow.changes.move(record, "cancelled")
