"""Says why the user is kept waiting. Without any logging set up, it goes to standard error."""

import logging
from functools import cache

log = logging.getLogger("meshdex.notice")


@cache
def tell_once(message: str) -> None:
    log.warning(message)
