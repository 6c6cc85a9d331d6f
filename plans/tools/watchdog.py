"""Breaking off a blocking call when its time is up or nobody waits for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread
from time import monotonic


@dataclass
class Watch:
    #: Empty unless the call was broken off. It completes "The query …".
    reason: str = ""


@contextmanager
def watching(seconds: float, cancelled: Event | None, stop: Callable[[], object]) -> Iterator[Watch]:
    """Call `stop` from another thread, until the block ends, once it should have ended. Never after the block."""
    watch, ended, deadline = Watch(), Event(), monotonic() + seconds

    def guard() -> None:
        while not ended.wait(0.1):
            late = monotonic() >= deadline
            if late or (cancelled and cancelled.is_set()):
                watch.reason = watch.reason or (f"timed out after {seconds:g} s" if late else "was cancelled")
                with suppress(OSError):  # What it stops may just have ended by itself.
                    stop()

    thread = Thread(target=guard, name="watchdog", daemon=True)
    thread.start()
    try:
        yield watch
    finally:
        ended.set()
        thread.join()
