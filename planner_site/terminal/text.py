"""Text that stays text on a terminal."""

import re
from collections.abc import Iterable, Sequence

from plans.format.previews import clipped

# Control characters could move the cursor or retitle the window, and direction marks could reorder a gate's arguments.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Spell out whatever a terminal would act on instead of showing."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def line(value: object, width: int = 70) -> str:
    """A value on one line of at most this width."""
    return clipped(plain(" ".join(str(value)[: width * 10].split())), width)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns without borders, so that grep and cut work on them."""
    cells = [[name.upper() for name in header], *([line(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)
