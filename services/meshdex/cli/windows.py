"""Does on Windows what a Unix shell and locale do for a command."""

import glob
import io
import os
import sys

_PATH_COMMANDS = ("add", "search", "compare")


def write_utf8() -> None:
    """Into a file or a pipe, Python writes a code page, which lacks most of the world's letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not os.environ.get("PYTHONIOENCODING"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def expand_paths(arguments: list[str]) -> list[str]:
    """Expand `~`, and the wildcards `*` and `?` in the commands that take several files.

    Click's own way also takes `part[1].stl` for a pattern, and expands ids and words to be found.
    """
    expanded = []
    takes_paths = bool(arguments) and arguments[0] in _PATH_COMMANDS
    for argument in arguments:
        if argument.startswith(("~/", "~\\")):
            argument = os.path.expanduser(argument)  # noqa: PTH111
        is_pattern = takes_paths and ("*" in argument or "?" in argument)
        pattern = argument.replace("[", "[[]")
        matches = glob.glob(pattern, recursive=True) if is_pattern else []  # noqa: PTH207
        expanded += sorted(matches) or [argument]
    return expanded
