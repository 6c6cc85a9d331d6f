"""Bar and line charts as SVG."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from plans.format.previews import clipped

type Series = Mapping[str, Sequence[float | None]]
WIDTH = 720
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")


def draw(kind: str, title: str, labels: Sequence[str], series: Series) -> str:
    top = 56 if len(series) == 1 else 80
    present = [value for values in series.values() for value in values if value is not None]
    if kind == "bar":
        height = top + len(labels) * (18 * len(series) + 10)
        marks = _bars(labels, series, _ticks([0, *present]), top, height)
    else:
        height = top + 300
        marks = _lines(labels, series, _ticks(present or [0]), top, height)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height + 40}" '
            f'viewBox="0 0 {WIDTH} {height + 40}" role="img" font-family="sans-serif" font-size="12" fill="#1f2933">',
            f'<title>{_shown(title or "Chart", 200)}</title><rect width="100%" height="100%" fill="#fff"/>',
            f'<text x="20" y="32" font-size="16" font-weight="bold">{_shown(title, 70)}</text>',
            *(_legend(series) if len(series) > 1 else ()),
            *marks,
            "</svg>\n",
        ]
    )


def _bars(labels: Sequence[str], series: Series, ticks: list[float], top: int, bottom: int) -> Iterator[str]:
    margin = 28 + 7 * min(max(map(len, labels)), 28)
    left, right = margin + (60 if ticks[0] < 0 else 0), WIDTH - 90

    def x(value: float) -> float:
        return left + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (right - left)

    for tick in ticks:
        yield _rule(x(tick), top - 4, x(tick), bottom)
        yield _text(x(tick), bottom + 18, _tick(tick), "middle")
    for row, label in enumerate(labels):
        y = top + row * (18 * len(series) + 10)
        yield _text(margin - 8, y + 9 * len(series) + 3, label, "end")
        for place, values in enumerate(series.values()):
            if (value := values[row]) is not None:
                yield (
                    f'<rect x="{x(min(value, 0)):.1f}" y="{y + 18 * place}" width="{abs(x(value) - x(0)):.1f}" '
                    f'height="16" fill="{COLOURS[place]}"/>'
                )
                shown = f"{value:,.2f}".removesuffix(".00") if 1 <= abs(value) < 1e9 else _tick(value)
                yield _text(
                    x(value) + math.copysign(4, value), y + 18 * place + 12, shown, "end" if value < 0 else "start"
                )


def _lines(labels: Sequence[str], series: Series, ticks: list[float], top: int, bottom: int) -> Iterator[str]:
    left, right = 80, WIDTH - 50

    def x(place: int) -> float:
        return left + (place / (len(labels) - 1) if len(labels) > 1 else 0.5) * (right - left)

    def y(value: float) -> float:
        return bottom - (value - ticks[0]) / (ticks[-1] - ticks[0]) * (bottom - top)

    for tick in ticks:
        yield _rule(left, y(tick), right, y(tick))
        yield _text(left - 8, y(tick) + 4, _tick(tick), "end")
    room = (right - left) // (7 * min(max(map(len, labels)), 14) + 16)
    for place in range(0, len(labels), math.ceil(len(labels) / room)):
        yield _text(x(place), bottom + 20, labels[place], "middle", 14)
    for colour, values in zip(COLOURS, series.values(), strict=False):
        points = [(place, x(place), y(value)) for place, value in enumerate(values) if value is not None]
        # A missing value leaves a gap.
        path = "".join(f"{'L' if p and values[p - 1] is not None else 'M'}{a:.1f} {b:.1f}" for p, a, b in points)
        yield f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
        if len(labels) <= 60:
            yield from (f'<circle cx="{a:.1f}" cy="{b:.1f}" r="3" fill="{colour}"/>' for _, a, b in points)


def _legend(series: Series) -> Iterator[str]:
    for place, name in enumerate(series):
        yield f'<rect x="{20 + 115 * place}" y="48" width="12" height="12" fill="{COLOURS[place]}"/>'
        yield _text(37 + 115 * place, 58, name, "start", 14)


def _ticks(values: Sequence[float]) -> list[float]:
    """About five round numbers that span the values."""
    low, high = min(values), max(values)
    span = max(high - low, abs(high) * 1e-6) or 1
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 6)
    first = math.floor(low / step)
    return [place * step for place in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _tick(value: float) -> str:
    for size, suffix in ((1e15, ""), (1e12, "T"), (1e9, "B"), (1e6, "M")):
        if abs(value) >= size:
            return f"{value / size:.7g}{suffix}" if suffix else f"{value:.4g}"
    return f"{value:,.7g}"


def _rule(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="#dde2e7"/>'


def _text(x: float, y: float, text: str, anchor: str, room: int = 28) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{_shown(text, room)}</text>'


def _shown(text: str, room: int) -> str:
    text = re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)  # XML has no way to hold these.
    return escape(clipped(text, room))
