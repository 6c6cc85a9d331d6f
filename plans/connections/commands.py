"""Running a registered command: an argument list, no shell, and none of Planner's own environment."""

import os
import shlex
import signal
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory, TemporaryFile
from time import monotonic
from typing import IO, Any, TypedDict

from jsonschema.exceptions import best_match

from plans import masking, secrets
from plans.format.references import as_text
from plans.format.tooling import validator
from plans.models import Command
from plans.models.connections import PLACEHOLDER, pairs
from plans.pooling import release_connection
from plans.tools import OutcomeUnknown, ToolContext, ToolError

OUTPUT_BYTES = 4_000_000
_ENVIRONMENT = {"PATH": f"/usr/local/bin:{os.defpath}", "LANG": "C.UTF-8"}


class Printed(TypedDict):
    stdout: str
    stderr: str


def run(command: Command, args: Mapping[str, Any], context: ToolContext) -> Printed:
    words = argument_list(command, args)
    environment, hidden = secrets.fill(pairs(command.environment, "="), command.namespace_id, command.name)
    environment = _ENVIRONMENT | {"PLANNER_IDEMPOTENCY_KEY": context.idempotency_key} | environment
    release_connection()
    with ExitStack() as stack:
        # Files, not pipes: a service that the command leaves running would hold a pipe open for ever.
        out, err = stack.enter_context(TemporaryFile()), stack.enter_context(TemporaryFile())
        folder = command.directory or stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
        try:
            process = subprocess.Popen(
                words, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"The command {command} can't start: {error}.", permanent=True) from None
        if reason := _wait(process, (out, err), context):
            raise OutcomeUnknown(f"The command {command} was stopped: it {reason}.")
        printed: Printed = masking.hide({"stdout": _text(out), "stderr": _text(err)}, hidden)
    if process.returncode < 0:
        raise OutcomeUnknown(f"The command {command} was ended by the signal {-process.returncode}.")
    if process.returncode:
        # Secrets are hidden before the cut: half of one would no longer be recognised.
        said = secrets.redact("\n".join(filter(None, [printed["stdout"], printed["stderr"]])), command.namespace_id)
        said = said if len(said) <= 2000 else f"…{said[-2000:]}"
        raise ToolError(f"The command {command} exited with {process.returncode}" + (f": {said}" if said else "."))
    return printed


def argument_list(command: Command, args: Mapping[str, Any]) -> list[str]:
    if fault := best_match(validator(command.schema).iter_errors(args)):
        place = "".join(f"{name}: " for name in fault.path)
        raise ToolError(f"The arguments don't fit the command {command}. {place}{fault.message}.", permanent=True)
    values = {name: args.get(name, schema.get("default")) for name, schema in command.parameters.items()}
    words: list[str] = []
    for word in shlex.split(command.line):
        start = PLACEHOLDER.match(word)
        if start and start[0] == word and isinstance(values[start[1]], list):
            filled = [as_text(each) for each in values[start[1]]]
        else:
            filled = [PLACEHOLDER.sub(lambda match: as_text(values[match[1]]), word)]
        free = start and "enum" not in command.parameters[start[1]] and not isinstance(values[start[1]], int | float)
        if start and free and "--" not in words and any(each.startswith("-") for each in filled):
            raise ToolError(f"{start[1]} starts with a dash, so {command} would take it for an option.", permanent=True)
        words += filled
    return words


def _wait(process: subprocess.Popen[bytes], outputs: tuple[IO[bytes], ...], context: ToolContext) -> str:
    """Wait for the process to end by itself, or else stop it and its children and say why."""
    deadline, reason = monotonic() + context.timeout * 0.95, ""
    while not reason:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
            return ""
        if context.abandoned.is_set():
            reason = "was cancelled"
        elif monotonic() > deadline:
            reason = f"timed out after {context.timeout:g} s"
        elif sum(os.fstat(each.fileno()).st_size for each in outputs) > 25 * OUTPUT_BYTES:
            reason = f"printed more than {25 * OUTPUT_BYTES // 10**6} MB"
    for each in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, each)
            process.wait(2)
    return reason


def _text(output: IO[bytes]) -> str:
    """What was printed. Too much of it can't fail a command that has done its work, so the start is left out."""
    excess = os.fstat(output.fileno()).st_size - OUTPUT_BYTES
    output.seek(max(excess, 0))
    text = output.read(OUTPUT_BYTES).decode(errors="replace").rstrip("\r\n")
    return text if excess <= 0 else "[earlier output left out]\n" + text.partition("\n")[2]
