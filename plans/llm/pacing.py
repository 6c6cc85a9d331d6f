"""Keeping hundreds of model calls from crowding out everything else in the process.

Threads take turns at the interpreter, so with hundreds ready at once, a page waits behind them all at every query.
Calls therefore set off one at a time, spaced by how long a turn has lately taken to come: not at all while the process
is idle, and more the busier it is. The surplus queues here, asleep.
"""

from threading import Lock
from time import perf_counter, sleep

#: The space between two calls, in waits for a turn. More makes pages quicker under load, and runs slower.
SPACING = 8
#: In seconds: what the shortest sleep takes on an idle machine, and the most that one wait counts for.
NO_WAIT, LONGEST_WAIT = 0.0001, 0.005
WEIGHT_OF_LATEST = 0.1


class _Gate:
    def __init__(self) -> None:
        self._lock, self._usual_wait = Lock(), 0.0

    def take_turn(self) -> None:
        with self._lock:
            began = perf_counter()
            sleep(0.00001)
            waited = min(perf_counter() - began, LONGEST_WAIT)
            self._usual_wait += WEIGHT_OF_LATEST * (waited - self._usual_wait)
            if self._usual_wait > NO_WAIT:
                sleep(SPACING * (self._usual_wait - NO_WAIT))


take_turn = _Gate().take_turn
