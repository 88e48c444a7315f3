"""The functions that a program starts from. Each imports its libraries when it is called."""

import contextlib
import os
import socket
from typing import cast

from meshdex.addresses import DEFAULT_PORT, host_of, is_loopback
from meshdex.client.collection import Collection
from meshdex.client.inputs import ModelLike, PathLike, model_file
from meshdex.service import Service
from meshdex_index.settings import load_settings
from meshdex_shapes.comparison.result import Comparison
from meshdex_shapes.errors import AccessError
from meshdex_shapes.features.values import Features
from meshdex_shapes.mesh import Mesh
from meshdex_workers import sandbox
from meshdex_workers.sandbox import comparing, recognising
from meshdex_workers.sandbox.model_inputs import ModelFile


def open(
    db: PathLike | None = None,
    collection: str = "default",
    *,
    create: bool = True,
    store: PathLike | None = None,
    broker: str | None = None,
    index_folder: PathLike | None = None,
    workers: int | None = None,
    lease_seconds: float | None = None,
    keep_unused_seconds: float | None = None,
) -> Collection:
    """Open a database in this process: a folder, or a PostgreSQL URL.

    `create` makes the database and the collection if they are missing. `Settings` explains the
    rest, and what is not given comes from MESHDEX_* variables.
    """
    given = {
        name: value for name, value in locals().items() if name not in ("collection", "create")
    }
    from meshdex.engine import Engine
    from meshdex_index.database import open_database

    return _collection(
        Engine(open_database(load_settings(**given), create)), collection, create, ""
    )


def connect(
    address: str = f"localhost:{DEFAULT_PORT}",
    collection: str = "default",
    *,
    api_key: str | None = None,
    tls: bool | PathLike = False,
    timeout: float | None = None,
    create: bool = True,
) -> Collection:
    """Use a database that `meshdex serve` offers at "host:port".

    Args:
        api_key: By default MESHDEX_API_KEY.
        tls: True to trust the usual authorities, or the PEM file of your own.
        timeout: Seconds allowed for each call.
        create: Make the collection if it is missing and the key may write.
    """
    from meshdex.client.remote import Client

    key = os.environ.get("MESHDEX_API_KEY", "") if api_key is None else api_key
    client = Client(address, key, tls if isinstance(tls, bool) else os.fspath(tls), timeout)
    origin = "" if is_loopback(host_of(address)) else f"//{socket.gethostname()}"
    return _collection(cast(Service, client), collection, create, origin)


def read(path: PathLike | ModelFile, units: str | None = None) -> Mesh:
    """A file's whole scene as one mesh. `units` applies where the format declares none."""
    file = model_file(path, units)
    return sandbox.run(file.name, ModelFile.load, file)


def features(model: ModelLike, units: str | None = None) -> Features:
    """A model's holes, shafts and patterns. No database is needed."""
    file = model_file(model, units)
    return sandbox.run(file.name, recognising.features_of, file)


def compare(first: ModelLike, second: ModelLike, *, tolerance: float = 0.0) -> Comparison:
    """Align two models and say how they differ. No database is needed.

    Differences of up to `tolerance` millimetres do not count.
    """
    files = model_file(first), model_file(second)
    return sandbox.run(files[0].name, comparing.compare_models, *files, float(tolerance))


def _collection(service: Service, name: str, create: bool, origin: str) -> Collection:
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(service.close)
        if create and name not in service.list_collections():
            with contextlib.suppress(AccessError):
                service.create_collection(name)
        on_failure.pop_all()
    return Collection(service, name, origin)
