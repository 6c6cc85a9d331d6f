"""The run's own folder, and the namespace's uploads behind it."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from io import StringIO
from typing import Annotated, Any, TypedDict
from unicodedata import normalize

from pydantic import Field

from plans import documents, files
from plans.errors import Conflict, Invalid
from plans.format import limits
from plans.format.references import as_text, paths
from plans.format.tooling import ANY, Args
from plans.models import StoredFile
from plans.tools import Effect, Reach, ToolContext, ToolError, tool


def path_check(args: Args) -> Iterator[tuple[str, str]]:
    if "path" in args and not any(paths(args["path"])):
        try:
            files.clean_path(args["path"])
        except Invalid as error:
            yield "path", str(error)


def _named_file(args: Args) -> list[Reach]:
    return [Reach("file", str(args.get("path", ANY)))]


def _nothing(args: Args) -> list[Reach]:
    return []


def _any_file(args: Args) -> list[Reach]:
    return [Reach("file", ANY)]


reads_a_file: dict[str, Any] = {"effect": Effect.READ, "reach": _named_file, "check": path_check}
writes_a_file: dict[str, Any] = {"effect": Effect.IDEMPOTENT, "local": True, "reach": _nothing, "check": path_check}


class Written(TypedDict):
    path: str
    size: int


class Match(TypedDict):
    path: str
    line: int
    text: str


def describe(row: StoredFile) -> Written:
    return {"path": row.path, "size": row.size}


@tool(**reads_a_file)
def read_file(path: str, context: ToolContext, encoding: str = "utf-8") -> str:
    """Read a text file or PDF that this run wrote, or else one that was uploaded. Yields its text."""
    row, file = files.open_file(context, path)
    with file:
        if row.size > limits.OUTPUT_BYTES and row.content_type != "application/pdf":
            raise ToolError(
                f"{path} is {row.size / 1e6:.0f} MB, over the limit of {limits.OUTPUT_BYTES // 10**6} MB for a "
                "step's output. Use search_files, or summarize_table for a table.",
                permanent=True,
            )
        return documents.text_of(file.read(), path, encoding)


@tool(**writes_a_file)
def write_file(path: str, content: Any, context: ToolContext) -> Written:
    """Write a file in the run's own folder, replacing any of that name. Content other than text is written as JSON."""
    return describe(files.write(context, path, as_text(content).encode()))


@tool(effect=Effect.IDEMPOTENT, local=True, reach=_named_file, check=path_check)
def edit_file(
    path: str, old: Annotated[str, Field(min_length=1)], new: str, context: ToolContext, replace_all: bool = False
) -> Written:
    """Replace the one place where a file says `old`. An upload stays as it is: the run gets an edited copy."""
    while True:
        row, file = files.open_file(context, path)
        with file:
            text = documents.decode(file.read(), path)
        if context.idempotency_key in row.edits:
            return describe(row)  # An earlier attempt got this far and was cut off.
        # Plans spell line ends as \n, whatever the file was saved with.
        before, after = (each.replace("\n", "\r\n") if _crlf(text, each) else each for each in (old, new))
        if (count := text.count(before)) != 1 and not (count and replace_all):
            advice = f"{count} times. Give more of the text around it, or set replace_all" if count else "nowhere"
            raise ToolError(f"{path} has {old[:100]!r} {advice}.", permanent=True)
        if len(text) + count * (len(after) - len(before)) > files.FILE_BYTES:
            raise ToolError(f"The edit would take {path} over {files.FILE_BYTES // 10**6} MB.", permanent=True)
        with suppress(Conflict):  # A parallel step changed the file: edit what it left.
            return describe(files.write(context, path, text.replace(before, after).encode(), edit_of=row))


def _crlf(text: str, piece: str) -> bool:
    return "\r" not in piece and text.count("\r\n") == text.count("\n") > 0


@tool(effect=Effect.READ, reach=_any_file)
def list_files(context: ToolContext, pattern: str = "*") -> list[Written]:
    """List the run's files and the uploads whose paths fit a pattern such as `*.csv`."""
    rows = _matching(context, pattern)
    context.untrusted |= any(row.untrusted for row in rows)
    return [describe(row) for row in rows]


@tool(effect=Effect.READ, reach=_any_file)
def search_files(
    query: Annotated[str, Field(min_length=1)],
    context: ToolContext,
    pattern: str = "*",
    limit: Annotated[int, Field(ge=1, le=10_000)] = 100,
) -> list[Match]:
    """Find the first `limit` lines that hold `query`, whatever the case, in the run's text files and the uploads."""
    found: list[Match] = []
    wanted = normalize("NFC", query).casefold()
    for row in _matching(context, pattern):
        if context.abandoned.is_set():
            raise ToolError("The search was cancelled.")
        row, file = files.open_among(files.readable(context), row.path)
        with file:
            data = file.read()
        if b"\0" in data[:8000] or data.startswith(b"%PDF-"):
            continue
        text = normalize("NFC", data.decode("utf-8-sig", errors="replace"))
        for number, line in enumerate(StringIO(text, newline=None), 1):
            if (at := line.casefold().find(wanted)) >= 0:
                context.untrusted |= row.untrusted
                found.append({"path": row.path, "line": number, "text": line[max(0, at - 200) : at + 300].strip()})
                if len(found) == limit:
                    return found
    return found


def _matching(context: ToolContext, pattern: str) -> list[StoredFile]:
    own_last = {row.path: row for row in files.readable(context).reverse()}
    return [row for path, row in sorted(own_last.items()) if fnmatchcase(path.casefold(), pattern.casefold())]
