"""Waits that Ctrl-C can end. Windows lets it through only between waits, so they are short."""

import math
import threading
import time

_STEP_SECONDS = 0.25


def wait_for(event: threading.Event, seconds: float = math.inf) -> bool:
    """As `event.wait`."""
    until = time.monotonic() + seconds
    while not event.wait(min(_STEP_SECONDS, until - time.monotonic())):
        if time.monotonic() >= until:
            return False
    return True
