"""Every error that meshdex raises on purpose. Each message is written for the user."""


class MeshdexError(Exception):
    """Base of the errors below."""


class InputError(MeshdexError, ValueError):
    """An argument, a setting or a table is not valid."""


class MeshError(InputError):
    """A file or a pair of arrays holds no usable surface."""


class OnlyLooksError(MeshError):
    """A sound file that holds materials, lights or cameras for other files, and no shape."""


class NotFoundError(MeshdexError, LookupError):
    """No such shape, collection, job or database."""


class ConflictError(MeshdexError):
    """The call would overwrite or lose something that is stored."""


class AccessError(MeshdexError):
    """The API key is missing or wrong, or does not allow the call."""


class UnavailableError(MeshdexError):
    """The server, the catalog, the broker or the disk cannot serve the call now."""


def needs_extra(what: str, extra: str) -> str:
    """The message for an optional library that is absent."""
    return (
        f'{what} needs an extra: run pip install ".[{extra}]" in a clone of meshdex, '
        f'or pip install "meshdex[{extra}] @ URL" with the URL of its wheel or repository'
    )
