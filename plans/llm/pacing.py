"""Keeping hundreds of model calls from crowding out everything else in the process.

Threads take turns at the interpreter, so with hundreds ready at once, a page waits behind them all at every query.
Calls therefore set off one at a time, each after a few turns. Turns are quick while the process is idle and slow
while it is busy, so the surplus queues here, asleep.
"""

import time
from threading import Lock

TURNS = 10
_gate = Lock()


def take_turn() -> None:
    with _gate:
        for _ in range(TURNS):
            time.sleep(0.00001)
