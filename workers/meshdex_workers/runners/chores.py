"""Background work that a server or a worker repeats, whatever went wrong the last time."""

import logging
import threading
from collections.abc import Callable

from meshdex_shapes.errors import MeshdexError

TIDY_SECONDS = 60.0


def repeat(
    chore: Callable[[], None], seconds: float, stopping: threading.Event, log: logging.Logger
) -> None:
    """Start a thread that does `chore` now, and then after each pause of `seconds`."""

    def loop() -> None:
        while not stopping.is_set():
            try:
                chore()
            except MeshdexError as error:
                if not stopping.is_set():
                    log.warning("waiting: %s", error)
            except Exception:
                log.exception("upkeep failed")
            stopping.wait(seconds)

    threading.Thread(target=loop, daemon=True).start()
