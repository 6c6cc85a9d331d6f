"""CSV and Excel files, and charts."""

from itertools import islice
from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field

from plans import files
from plans.format import limits
from plans.pooling import release_connection
from plans.tables import charts, reading, summary
from plans.tables.cells import DateOrder, Mark
from plans.tools import ToolContext, ToolError, tool
from plans.tools.builtin.files import Written, describe, reads_a_file, writes_a_file

BARS = 200
Line = Annotated[int, Field(ge=0, description="The line that names the columns; 0 if none does")]
Values = list[Annotated[float, Field(allow_inf_nan=False, ge=-1e100, le=1e100)] | None]


class Rows(TypedDict):
    columns: list[str]
    rows: list[dict[str, Any]]
    count: int
    notes: list[str]


@tool(**reads_a_file)
def read_table(
    path: str,
    context: ToolContext,
    limit: Annotated[int, Field(ge=0)] | None = None,
    offset: Annotated[int, Field(ge=0)] = 0,
    sheet: str | None = None,
    header_row: Line | None = None,
    decimal: Mark | None = None,
    dates: DateOrder | None = None,
    encoding: str = "utf-8",
) -> Rows:
    """Read a CSV or .xlsx file. Yields {columns, rows, count, notes}; each row maps its columns to values.

    Numbers come as numbers and dates as ISO text. Only `path` is needed, unless an error asks for more.
    """
    table = _table(path, context, sheet=sheet, header_row=header_row, decimal=decimal, dates=dates, encoding=encoding)
    names, count = [column.name for column in table.columns], len(table.lines)
    end = count if limit is None else min(offset + limit, count)
    if (end - offset) * sum(len(name) + 7 for name in names) > limits.OUTPUT_BYTES:
        raise ToolError(
            f"{end - offset:,} rows are over the limit of {limits.OUTPUT_BYTES // 10**6} MB for a step's output. "
            "Use summarize_table, or limit and offset.",
            permanent=True,
        )
    values = islice(zip(*(column.values for column in table.columns), strict=True), min(offset, end), end)
    rows = [dict(zip(names, row, strict=True)) for row in values]
    return {"columns": names, "rows": rows, "count": count, "notes": table.notes}


@tool(**reads_a_file)
def summarize_table(
    path: str,
    context: ToolContext,
    group_by: str | None = None,
    value: str | None = None,
    sheet: str | None = None,
    header_row: Line | None = None,
    decimal: Mark | None = None,
    dates: DateOrder | None = None,
    encoding: str = "utf-8",
) -> summary.Summary:
    """Work out the figures of a CSV or .xlsx file of any length. Yields {count, columns, groups, notes}.

    A column has name, type, missing and distinct, and if it holds numbers min, max, sum, mean and median.
    `groups` is {title, labels, values}, ready for `chart`: the column `value` summed for each `group_by`.
    """
    table = _table(path, context, sheet=sheet, header_row=header_row, decimal=decimal, dates=dates, encoding=encoding)
    return summary.summarize(table, group_by, value)


@tool(**writes_a_file)
def chart(
    labels: Annotated[list[str], Field(min_length=1, max_length=10_000)],
    values: Values | dict[str, Values],
    context: ToolContext,
    title: str = "",
    kind: Literal["bar", "line"] = "bar",
    path: Annotated[str, Field(pattern=r"\.svg$")] = "chart.svg",
) -> Written:
    """Draw a chart as an SVG file of the run. `values` has a number for each label, or is {series: numbers}."""
    series = values if isinstance(values, dict) else {"values": values}
    if not 1 <= len(series) <= len(charts.COLOURS):
        raise ToolError(f"A chart has 1 to {len(charts.COLOURS)} series.", permanent=True)
    if kind == "bar" and len(labels) > BARS:
        raise ToolError(f"A bar chart has at most {BARS} labels. Group them, or draw a line.", permanent=True)
    for name, numbers in series.items():
        if len(numbers) != len(labels):
            raise ToolError(f"There are {len(labels)} labels, but {name} has {len(numbers)}.", permanent=True)
    return describe(files.write(context, path, charts.draw(kind, title, labels, series).encode()))


def _table(path: str, context: ToolContext, **options: Any) -> reading.Table:
    with files.open_file(context, path)[1] as file:
        release_connection()
        return reading.read(file.read(), path, **options)
