"""How each error shows in gRPC, in HTTP and as an exit code."""

from dataclasses import dataclass

from meshdex_shapes.errors import (
    AccessError,
    ConflictError,
    InputError,
    MeshdexError,
    MeshError,
    NotFoundError,
    UnavailableError,
)

EXIT_SOME_FAILED = 1
EXIT_QUALITY_DROPPED = 7
EXIT_INTERRUPTED = 130


class ForbiddenError(AccessError):
    """The key is right, and does not allow this call."""


class ReadOnlyError(ForbiddenError):
    """The key is right, and allows only reading."""


class OverloadedError(UnavailableError):
    """The server is at its limit of calls. Try again shortly."""


@dataclass(frozen=True)
class ErrorStatus:
    error: type[MeshdexError]
    grpc: str
    http: int
    exit_code: int


# Subclasses come before their bases.
STATUSES = (
    ErrorStatus(MeshError, "INVALID_ARGUMENT", 422, 2),
    ErrorStatus(InputError, "INVALID_ARGUMENT", 400, 2),
    ErrorStatus(NotFoundError, "NOT_FOUND", 404, 3),
    ErrorStatus(ConflictError, "FAILED_PRECONDITION", 409, 4),
    ErrorStatus(OverloadedError, "RESOURCE_EXHAUSTED", 429, 5),
    ErrorStatus(UnavailableError, "UNAVAILABLE", 503, 5),
    ErrorStatus(ReadOnlyError, "PERMISSION_DENIED", 403, 6),
    ErrorStatus(ForbiddenError, "PERMISSION_DENIED", 403, 6),
    ErrorStatus(AccessError, "UNAUTHENTICATED", 401, 6),
    ErrorStatus(MeshdexError, "INTERNAL", 500, 8),
)


def status_of(error: MeshdexError) -> ErrorStatus:
    return next(status for status in STATUSES if isinstance(error, status.error))
