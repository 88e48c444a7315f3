"""Logs of long-running commands: one JSON object a line, on standard error."""

import logging
import re

from pythonjsonlogger.json import JsonFormatter

# Libraries quote the URLs that they fail to reach.
_URL_SECRETS = re.compile(r"(?<=://)[^/\s\"]*(?=@)|(?<=password=)[^&\s\"\\]+", re.IGNORECASE)


def without_secrets(text: str) -> str:
    return _URL_SECRETS.sub("***", text)


class _Formatter(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        _Formatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="time")
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("meshdex").setLevel(level.upper())
    logging.captureWarnings(True)
