"""Messages that tell a worker to look at the database."""

import logging
from typing import Any

from django.db import transaction
from kombu.exceptions import OperationalError

log = logging.getLogger(__name__)


def nudge(task: Any, *args: Any) -> None:
    """Send a task once the transaction commits. A broker that is down only delays the work until the next sweep."""
    transaction.on_commit(lambda: send(task, *args))


def send(task: Any, *args: Any) -> None:
    try:
        task.delay(*args)
    except OperationalError as error:
        log.warning("The broker is unreachable, so %s waits for the sweep: %s", task.name, error)
