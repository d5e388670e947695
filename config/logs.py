"""Log lines that carry their request's id, and never its path or query, since either can hold a credential."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str] = ContextVar("request_id", default="")


def prepare_record(record: logging.LogRecord) -> bool:
    record.request_id = request_id.get() or "-"
    if record.name == "django.request" or str(record.msg).startswith("Error handling request"):
        record.msg, record.args = "The request failed.", ()
        # Without an exception, it adds nothing to the request's own line.
        return bool(record.exc_info)
    return True


class JsonFormatter(logging.Formatter):
    """One object a line. A caller adds to it with `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get() or None,
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)
