"""Python from plans, run in Monty subprocesses that have no files, network or environment."""

import atexit
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Event, Lock
from typing import Any

from pydantic_monty import CollectString, Monty, MontyError, MontyRuntimeError, MontySession

from plans.format import limits
from plans.format.code import program
from plans.format.loose import FUNCTIONS
from plans.format.references import Bound
from plans.tools import ToolError
from plans.tools.watchdog import watching

MEMORY_BYTES = 256_000_000
EXPRESSION_SECONDS = 2.0
JSON_NAMES = {"true": True, "false": False, "null": None}
_starting = Lock()


def evaluate(expression: Bound) -> Any:
    """The value of one expression, such as a step's `when`."""
    return evaluate_source(*compiled(expression, "eval"))


def evaluate_source(source: str, variables: dict[str, Any]) -> Any:
    with _session("expressions", EXPRESSION_SECONDS) as session:
        return session.feed_run(
            source, inputs=JSON_NAMES | variables, external_lookup=FUNCTIONS, print_callback=CollectString()
        )


def execute(code: Bound, seconds: float, cancelled: Event) -> Any:
    """Run a program. It yields its last expression, else its variable `result`, else what it printed."""
    source, variables = compiled(code, "exec")
    printed = CollectString(limits.OUTPUT_BYTES)
    # Code with a reference inside quotes is rewritten, so its line numbers are not the author's.
    with _session("programs", seconds, lines="__text" not in source) as session:
        worker = session.worker_pid
        assert worker is not None
        # The sandbox keeps the time itself; only a cancellation has to come from outside.
        with watching(seconds + 5, cancelled, lambda: os.kill(worker, signal.SIGTERM)):
            value = session.feed_run(source, inputs=JSON_NAMES | variables | {"result": None}, print_callback=printed)
            if value is None:
                value = session.feed_run("result")
    if value is None and printed.output:
        return printed.output.removesuffix("\n")
    return value


def compiled(code: Bound, mode: str) -> tuple[str, dict[str, Any]]:
    try:
        return program(code, mode)
    except SyntaxError as error:
        raise ToolError(f"This is not valid Python: {error.msg}.", permanent=True) from None


@cache
def _pool(purpose: str) -> Monty:
    # One pool a purpose, so that long programs never hold up the conditions of other runs.
    pool = Monty(max_processes=max(4, min(os.process_cpu_count() or 1, 16))).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


@contextmanager
def _session(purpose: str, seconds: float, lines: bool = False) -> Iterator[MontySession]:
    with _starting:
        pool = _pool(purpose)
    try:
        with pool.checkout(
            limits={"max_feed_duration_secs": seconds, "max_total_sleep_secs": seconds, "max_memory": MEMORY_BYTES}
        ) as session:
            yield session
    except MontyError as error:
        raise ToolError(_explain(error, seconds, lines), permanent=isinstance(error, MontyRuntimeError)) from None


def _explain(error: MontyError, seconds: float, lines: bool) -> str:
    cause = error.exception()
    if isinstance(cause, TimeoutError) or getattr(error, "timed_out", False):
        return f"The code ran past its time limit of {round(seconds, 1):g} s."
    if isinstance(cause, MemoryError):
        return f"The code went over the memory limit of {MEMORY_BYTES // 10**6} MB, or printed more than 10 MB."
    frames = error.traceback() if lines and isinstance(error, MontyRuntimeError) else []
    return f"{str(error)[:2000]}{f' (line {frames[-1].line})' if frames else ''}"
