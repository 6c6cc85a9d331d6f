"""From a file to named, typed columns."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from plans.errors import Invalid
from plans.format.problems import suggestion
from plans.tables import cells, grids
from plans.tables.grids import Line

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)
_UNIT = re.compile(r"[$€£¥₹%]|USD|EUR|GBP|CHF|[kmc]?[gm]|m?[ls]|min|h|pcs|°[CF]|\(\D{1,12}\)|\[\D{1,12}\]")


@dataclass
class Column:
    name: str
    type: str
    #: None where the cell is empty.
    values: list[Any]
    #: For text that is mostly numbers: the first cell that is not one.
    stray: str | None = None


@dataclass
class Table:
    columns: list[Column]
    #: Each row's line in the file.
    lines: list[int]
    #: What was left out or assumed, for whoever reads the result.
    notes: list[str]

    def column(self, name: str) -> Column:
        for same in (str, lambda text: text.strip().casefold()):
            if found := next((each for each in self.columns if same(each.name) == same(name)), None):
                return found
        names = [each.name for each in self.columns]
        raise Invalid(f"There is no column {name}.{suggestion(name, names)} The columns are {', '.join(names[:50])}.")


def read(
    data: bytes,
    name: str,
    *,
    sheet: str | None = None,
    encoding: str = "utf-8",
    header_row: int | None = None,
    decimal: cells.Mark | None = None,
    dates: cells.DateOrder | None = None,
) -> Table:
    grid = grids.read(data, name, sheet, encoding)
    if not grid.lines:
        raise Invalid(f"{name} is empty.")
    if header_row == 0:
        grid.lines.insert(0, (0, [""] * max(len(row) for _, row in grid.lines)))
    at = _header(grid.lines[:50]) if header_row is None else _place(grid.lines, header_row, name)
    number, header = grid.lines[at]
    notes = grid.notes + ([f"The header is line {number}; the lines above it were left out."] if at else [])
    body = _without_footer([line for line in grid.lines[at + 1 :] if line[1] != header], header, notes)
    if header_row is None and body and (datum := _datum(header, body[0][1])) is not None:
        raise Invalid(
            f"{name}, line {number}: {datum} looks like a value, not a column's name. "
            f"Give header_row as 0 if there is no header, or as {number} if this is it."
        )
    if len(body) > 1 and _are_units(body[0][1], body[1][1]):
        notes.append(f"Left out the units on line {body.pop(0)[0]}.")
    for line, row in body if grid.delimiter else ():
        if len(row) > len(header) and any(row[len(header) :]):
            raise Invalid(
                f"{name}, line {line}: {len(row)} cells, but the header on line {number} has {len(header)}. "
                f"Put quotes around a value with {grid.delimiter!r} in it, or give header_row."
            )
    if len(body) * max((len(row) for _, row in body), default=0) > grids.CELLS or len(body) * len(header) > grids.CELLS:
        raise Invalid(f"{name} has more than the limit of {grids.CELLS:,} cells.")
    raw = [each for each in zip_longest(header, *(row for _, row in body), fillvalue="") if each.count("") < len(each)]
    table = Table([], [line for line, _ in body], notes)
    columns = dict(zip(_names([each[0] for each in raw]), (each[1:] for each in raw), strict=True))
    _add_typed(table, columns, name, decimal, dates, grid.delimiter)
    return table


def _count(row: list[Any]) -> int:
    return len(row) - row.count("")


def _header(lines: list[Line]) -> int:
    """The place of the header among the first lines, below any title or preamble."""
    counts = [_count(row) for _, row in lines]
    usual = max(Counter(counts[len(counts) // 2 :]).items(), key=lambda pair: pair[::-1])[0]
    if (
        usual == 1
        and [cells.is_label(row[0]) for _, row in lines[1:3]] == [True, False]
        and lines[1][0] > lines[0][0] + 1
    ):
        return 1  # With one column, a title shows only by a gap and a second label above the values.
    wide = [at for at, count in enumerate(counts) if count * 2 > usual]

    def labels(at: int) -> bool:
        return all(cells.is_label(cell) and not cell.endswith(":") for cell in lines[at][1] if cell != "")

    # A line such as "Exported, 2024-05-01" is wide too. A fuller line of labels after a gap, or above values, wins.
    for at in wide[:6]:
        if labels(at) and counts[at] >= usual:
            gap = at and lines[at][0] > lines[at - 1][0] + 1
            above_values = at + 1 < len(lines) and not labels(at + 1) and max(counts[:at], default=0) < counts[at]
            return at if gap or above_values else wide[0]
    return wide[0]


def _place(lines: list[Line], header_row: int, name: str) -> int:
    if (at := next((at for at, (number, _) in enumerate(lines) if number == header_row), None)) is None:
        raise Invalid(f"{name} has nothing on line {header_row}, which was given as header_row.")
    return at


def _datum(header: list[Any], below: list[Any]) -> Any:
    """A cell that shows a supposed header to be a row of values. Years, and numbers that count up, can be names."""
    odd = [
        (str(cell), under)
        for cell, under in zip(header, below, strict=False)
        if cell != "" and not cells.is_label(cell)
    ]
    counting = len(odd) > 1 and any(
        [cell for cell, _ in odd] == [str(n + start) for n in range(len(odd))] for start in (0, 1)
    )
    for cell, under in () if counting else odd:
        kind = cells.kind(cell)
        if kind == cells.kind(str(under)) != "text" and not re.fullmatch(r"(19|20)\d\d", cell):
            return cell
    return None


def _are_units(row: list[Any], below: list[Any]) -> bool:
    """Whether a row holds nothing but units, each above a number."""
    filled = [(cell, under) for cell, under in zip_longest(row, below, fillvalue="") if cell not in ("", "-")]
    return bool(filled) and all(_UNIT.fullmatch(str(cell)) and not cells.is_label(under) for cell, under in filled)


def _without_footer(body: list[Line], header: list[Any], notes: list[str]) -> list[Line]:
    """Leave out remarks under a gap at the end, then a row of totals, which would be counted twice."""
    start = len(body)
    while start > 1 and _count(header) > 1 and _count(body[start - 1][1]) == 1:
        start -= 1
    for at in range(max(start, len(body) - 10), len(body)):
        if body[at][0] > body[at - 1][0] + 1 and cells.is_label(next(cell for cell in body[at][1] if cell != "")):
            notes.append(f"Left out the remarks from line {body[at][0]} on.")
            body = body[:at]
            break
    if len(body) > 1 and _count(header) > 1:
        labels = [cell for cell in body[-1][1] if cell != "" and cells.is_label(cell)]
        if len(labels) == 1 and _TOTAL.fullmatch(labels[0]) and all(labels[0] not in row for _, row in body[:-1]):
            notes.append(f"Left out the totals on line {body[-1][0]}.")
            return body[:-1]
    return body


def _names(header: list[Any]) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = " ".join(str(cell).split()) or f"column_{place}"
        while name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)


def _add_typed(
    table: Table,
    columns: dict[str, tuple[Any, ...]],
    file: str,
    decimal: cells.Mark | None,
    dates: cells.DateOrder | None,
    delimiter: str,
) -> None:
    texts = {name: [each for each in dict.fromkeys(raw) if isinstance(each, str)] for name, raw in columns.items()}
    options = {name: cells.readings(each, dates) for name, each in texts.items()}
    # A column that can be read only one way shows how the file writes the others.
    shown = {next(iter(each)) for each in options.values() if len(each) == 1}
    marks = {decimal} if decimal else shown & {".", ","} or ({"."} if delimiter in ",\t" else set())
    assumed = marks | shown - {".", ","}
    for name, raw in columns.items():
        found = options[name]
        if len(found) > 1 and len(preferred := assumed & found.keys()) == 1:
            found = {how: found[how] for how in preferred}
        reading, *others = found.values() or [cells.Reading("text", {})]
        if others and (text := next((t for t, v in reading.values.items() if others[0].values[t] != v), None)):
            fix = 'decimal as "." or ","' if reading.type == "number" else "dates as dmy, mdy or text"
            raise Invalid(
                f"{file}, line {table.lines[raw.index(text)]}: {text} in {name} could be {reading.values[text]} or "
                f"{others[0].values[text]}. Give {fix}."
            )
        table.columns.append(column := _column(name, raw, reading))
        if column.type == "text" and (stray := _stray(column, table.lines)):
            column.stray = stray
            table.notes.append(stray)


def _column(name: str, raw: tuple[Any, ...], reading: cells.Reading) -> Column:
    native = {type(cell) for cell in raw} - {str}
    if not native and not reading.values:
        reading = cells.Reading("text", {})  # Nothing but words like "none", or nothing at all.
    if reading.type == "text" or (native and reading.type == "date"):
        return Column(name, "text", [None if cell == "" else str(cell) for cell in raw])
    kind = "boolean" if native == {bool} else reading.type
    return Column(name, kind, [reading.values.get(cell) if isinstance(cell, str) else cell for cell in raw])


def _stray(column: Column, lines: list[int]) -> str | None:
    """Name the cell that keeps a column of mostly numbers from being numbers."""
    texts = [each for each in dict.fromkeys(column.values) if each and each.casefold() not in cells.MISSING]
    mark = max(".,", key=lambda mark: sum(cells.number(text, mark) is not None for text in texts[:100]))
    if sum(cells.number(text, mark) is not None for text in texts[:100]) * 2 <= len(texts[:100]):
        return None
    # Postcodes and the like are mostly numbers too, but for their leading zeros.
    odd = next((text for text in texts if cells.number(text, mark) is None and not text.isdigit()), None)
    return odd and f"Line {lines[column.values.index(odd)]}: {odd[:100]!r} in {column.name} is not a number."
