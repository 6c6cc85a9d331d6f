"""Log lines as JSON. Logging loads this before the apps, so it imports no models."""

import json
import logging
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    """One object a line, with the record's plain `extra` values as further keys."""

    def format(self, record: logging.LogRecord) -> str:
        # Libraries attach requests and task arguments as extras, and those may hold credentials.
        extras = {
            name: value
            for name, value in vars(record).items()
            if name not in _STANDARD and isinstance(value, str | int | float)
        }
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line | {name: value for name, value in extras.items() if name not in line})
