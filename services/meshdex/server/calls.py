"""Runs a `Service` method for a caller on the network, holding no more memory than it must."""

from contextlib import closing
from dataclasses import replace
from typing import Any

from meshdex import submission
from meshdex.messages import AddReport
from meshdex.server.gate import Admission
from meshdex.server.memory import Spool
from meshdex.service import Service
from meshdex_workers.sandbox.model_inputs import ModelFile


def perform(service: Service, name: str, arguments: dict[str, Any], admission: Admission) -> Any:
    if name == "add" and not arguments["detach"]:
        return _add_and_wait(service, arguments, admission)
    if name == "get_file":
        return _whole_file(service, arguments, admission)
    return getattr(service, name)(**arguments)


def _add_and_wait(service: Service, arguments: dict[str, Any], admission: Admission) -> AddReport:
    """Once the files are stored their memory is free, however long the job takes."""
    job = service.add(**{**arguments, "detach": True}).job
    arguments.clear()
    admission.free_memory()
    return submission.wait(service, job)


def _whole_file(service: Service, arguments: dict[str, Any], admission: Admission) -> ModelFile:
    with closing(Spool()) as spool:
        for piece in service.stream_file(**arguments):
            spool.write(piece.content)
        admission.reserve_memory(spool.size)
        return replace(piece, content=spool.read())
