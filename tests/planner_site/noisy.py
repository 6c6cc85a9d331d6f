"""A tool module that prints wherever it can."""

import os

from plans.tools import Effect, tool

print("Noise while loading", flush=True)


@tool(effect=Effect.READ)
def noisy() -> str:
    """Print, through Python and past it."""
    print("Noise from print", flush=True)
    os.write(1, b"Noise from the descriptor\n")
    return "quiet"
