"""`{% plan_graph %}`: a plan drawn as SVG."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import Any

from django import template
from django.utils.safestring import mark_safe

from plans.format.footprint import StepFootprint
from plans.format.graph import Graph
from plans.format.layout import HEIGHT, WIDTH, Box, Line, layout
from plans.format.previews import clipped
from plans.format.spec import StepSpec

register = template.Library()

_MARKS = {
    "gate": "waits for approval",
    "write": "writes",
    "loop": "loops",
    "when": "conditional",
    "error": "has errors",
}


@register.inclusion_tag("plans/_graph.html")
def plan_graph(
    graph: Graph,
    statuses: Mapping[str, str] | None = None,
    footprint: Mapping[str, StepFootprint] | None = None,
    critical: Sequence[str] | None = None,
    invalid: Sequence[str] | None = None,
    anchor: str = "#step-",
    only: Sequence[str] | None = None,
    current: str = "",
) -> dict[str, Any]:
    """Draw a plan. Each step links to `#step-ID`; to show a change, a script only sets a node's `data-status`.

    With `statuses` (by step id) it is a run, and a step that isn't named there is pending.
    `only` names the steps to draw of a long plan, and `current` one to pick out.
    """
    path = list(critical or ()) if len(critical or ()) > 1 else []
    drawing = _Drawing(
        statuses, footprint or {}, set(path), set(pairwise(path)), set(invalid or ()), escape(anchor), current
    )
    whole = layout(graph, only)
    body = "".join(drawing.inside(whole))
    legend = [(name, label) for name, label in _MARKS.items() if f'"#pg-{name}"' in body]
    return {
        "width": str(round(whole.width)),
        "height": str(round(whole.height)),
        "wide": whole.width > 3 * WIDTH,
        "body": mark_safe(body),
        "legend": legend,
        "critical": bool(path),
        "fallback": "pg-fallback" in body,
        "count": len(graph.steps),
        "drawn": len(graph.steps if only is None else only),
    }


@dataclass
class _Drawing:
    """Built from strings, since a template takes seconds over thousands of steps. All of a plan's text is escaped."""

    statuses: Mapping[str, str] | None
    footprint: Mapping[str, StepFootprint]
    critical: set[str]
    critical_lines: set[tuple[str, str]]
    invalid: set[str]
    anchor: str
    current: str

    def inside(self, outer: Box) -> Iterator[str]:
        yield from map(self.line, outer.lines)
        for box in outer.boxes:
            yield f'<g transform="translate({box.x:.0f} {box.y:.0f})">'
            if box.boxes:
                kind = "group" if box.step else "bundle"
                yield f'<rect class="pg-{kind}" width="{box.width:.0f}" height="{box.height:.0f}" rx="11"/>'
            if box.step:
                yield self.node(box.step, box.width)
            else:
                yield f'<text class="pg-sub" x="12" y="19">{len(box.boxes):,} side by side</text>'
            yield from self.inside(box)
            yield "</g>"

    def line(self, line: Line) -> str:
        (x, y), path = line.points[0], []
        for place, (next_x, next_y) in enumerate(line.points):
            middle = (y + next_y) / 2
            curve = f"C{x:.0f} {middle:.0f} {next_x:.0f} {middle:.0f} " if place and not place % 2 else ""
            path.append(f"{curve or ('L' if place else 'M')}{next_x:.0f} {next_y:.0f}")
            x, y = next_x, next_y
        sources, targets = ([name for name in box.names if name in self.critical] for box in (line.source, line.target))
        kinds = " pg-critical" if any((a, b) in self.critical_lines for a in sources for b in targets) else ""
        step = line.target.step or line.target.boxes[0].step
        kinds += " pg-fallback" if step and step.trigger != "success" else ""
        return f'<path class="pg-line{kinds}" d="{"".join(path)}m-4 -5l4 5l4 -5"/>'

    def node(self, step: StepSpec, width: float) -> str:
        mine = self.footprint.get(step.id) or StepFootprint()
        has = {
            "gate": step.approval or mine.gate,
            "write": mine.writes,
            "loop": step.for_each is not None or step.until is not None,
            "when": step.when is not None,
            "error": step.id in self.invalid,
        }
        marks = [name for name in _MARKS if has[name]]
        kind = step.tool or (f"group of {len(step.steps)}" if step.steps else "no tool yet")
        kind += {"success": "", "failure": ", on failure", "always": ", always"}[step.trigger]
        label = escape(", ".join([step.id, kind, *(_MARKS[name] for name in marks)]))
        status = "planned" if self.statuses is None else escape(str(self.statuses.get(step.id, "pending")))
        classes = "pg-node" + " pg-critical" * (step.id in self.critical) + " pg-invalid" * bool(has["error"])
        classes += " pg-current" * (step.id == self.current)
        left = 12 if self.statuses is None else 36
        icon = "" if self.statuses is None else f'<use class="pg-status" href="#pg-{status}" x="12" y="18"/>'
        spoken = label if self.statuses is None else f"{label}: {status}"
        icons = (
            f'<use class="pg-mark pg-{name}" href="#pg-{name}" x="{width - 24 - 18 * place:.0f}" y="28"/>'
            for place, name in enumerate(marks)
        )
        height = HEIGHT - 6 if step.steps else HEIGHT
        return (
            f'<a class="{classes}{" pg-head" * bool(step.steps)}" href="{self.anchor}{step.id}" data-step="{step.id}"'
            f' data-status="{status}" aria-label="{spoken}" tabindex="-1">'
            f"<title>{escape(step.description[:300]) or label}</title>"
            f'<rect width="{width:.0f}" height="{height}" rx="8"/>{icon}'
            f'<text class="pg-name" x="{left}" y="22">{_fitted(step.id, (width - left - 8) / 7.6)}</text> '
            f'<text class="pg-sub" x="{left}" y="40">{_fitted(kind, (width - left - 8 - 18 * len(marks)) / 6.2)}</text>'
            f"{''.join(icons)}</a>"
        )


def _fitted(text: str, letters: float) -> str:
    return escape(clipped(text, int(letters)))
