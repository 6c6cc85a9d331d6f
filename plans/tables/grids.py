"""The cells of a CSV file or a worksheet, before any of them has a meaning."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from io import BytesIO, StringIO
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from plans import documents
from plans.errors import Invalid
from plans.tables import cells as meaning

CELLS = 5_000_000
UNPACKED_BYTES = 300_000_000
#: A line's number and its cells: text without outer spaces ("" if empty), or a worksheet's own numbers and booleans.
type Line = tuple[int, list[Any]]


@dataclass
class Grid:
    #: Only those with something in them.
    lines: list[Line]
    #: Empty for a worksheet.
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)


def read(data: bytes, name: str, sheet: str | None, encoding: str) -> Grid:
    if data.startswith(b"PK\x03\x04"):
        return _worksheet(data, name, sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid(f"{name} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    text = documents.decode(data, name, encoding)
    if "\0" in text:
        raise Invalid(f"{name} holds NUL characters, so it is not {encoding.upper()} text. Is its encoding utf-16?")
    if text.startswith("```") and text.rstrip().endswith("```"):  # As a model writes a table.
        text = "\n" + text.rstrip().removesuffix("```").partition("\n")[2]
    declared = re.match(r'"?sep=(.)"?[\r\n]', text)  # Excel's own hint.
    delimiter = declared[1] if declared else _delimiter(text[:200_000])
    return Grid(_filled(islice(_records(text, delimiter, name), bool(declared), None), name), delimiter)


def _reader(text: str, delimiter: str, strict: bool = False) -> Any:
    return csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(text: str, delimiter: str, name: str) -> Iterator[Line]:
    # Strict, because a quote that never closes would otherwise swallow the rest of the file.
    reader, start = _reader(text, delimiter, strict=True), 1
    try:
        for cells in reader:
            yield start, [cell.strip().replace("\u00a0", " ") for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(f"{name}, line {start}: the quotes in this row are not in order ({error}).") from None


def _delimiter(sample: str) -> str:
    """The one that cuts most lines into the same number of cells. csv.Sniffer is misled by titles and decimals."""

    def fit(delimiter: str) -> tuple[int, bool, int]:
        try:
            widths = Counter(len(cells) for cells in islice(_reader(sample, delimiter), 200) if len(cells) > 1)
        except csv.Error:
            return 0, False, 0
        width, lines = widths.most_common(1)[0] if widths else (0, 0)
        # At a tie the comma loses: it is also found in numbers and prose.
        return lines, bool(lines) != (delimiter == ","), width

    best = max(",;\t|", key=fit)
    first, *rest = sample.strip().splitlines()[:200] or [""]
    # A single column whose only commas are decimal marks, as in "price", "1,5", "2,25".
    alone = "," not in first and all(meaning.number(line.strip(), ",") is not None for line in rest if "," in line)
    return ";" if best == "," and alone else best


def _filled(lines: Iterable[Line], name: str) -> list[Line]:
    kept, count = [], 0
    for number, cells in lines:
        if (count := count + len(cells) + 1) > CELLS:
            raise Invalid(f"{name} has more than the limit of {CELLS:,} cells.")
        if cells.count("") < len(cells):
            kept.append((number, cells))
    return kept


def _worksheet(data: bytes, name: str, wanted: str | None) -> Grid:
    from openpyxl import load_workbook  # Slow to load.

    try:
        with ZipFile(BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > UNPACKED_BYTES:
                raise Invalid(f"{name} unpacks to more than the limit of {UNPACKED_BYTES // 10**6} MB.")
        book = load_workbook(BytesIO(data), read_only=True, data_only=True)
        sheets: list[Any] = [each for each in book.worksheets if wanted or each.sheet_state == "visible"]
        titles = ", ".join(each.title for each in sheets)
        if wanted and not (sheets := [each for each in sheets if each.title.casefold() == wanted.strip().casefold()]):
            raise Invalid(f"{name} has no sheet {wanted}. It has {titles}.")
        grid = Grid([])
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the table short.
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            if lines := _filled(((number, [_cell(value) for value in row]) for number, row in rows), name):
                _require_results(sheet, name)
                grid = Grid(lines, notes=[f"Read the sheet {sheet.title} of {titles}."] if len(sheets) > 1 else [])
                if any(len(cells) - cells.count("") > 1 for _, cells in lines):
                    break  # Not just a cover page.
        return grid
    except (BadZipFile, KeyError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise Invalid(f"{name} is not a readable .xlsx workbook: {error}.") from None


def _require_results(sheet: Any, name: str) -> None:
    """A formula that no spreadsheet has worked out would read as an empty cell."""
    with sheet._get_source() as source:
        found = re.search(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>', source.read())
    if found:
        raise Invalid(f"{name}: the formula in {found[1].decode()} has no result. Open the file and save it again.")


def _cell(value: Any) -> Any:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        return float(f"{value:.15g}")  # As many digits as a spreadsheet shows.
    return value if isinstance(value, int) else "" if value is None else str(value).strip().replace("\u00a0", " ")
