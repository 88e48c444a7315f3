"""One database: a catalog, its file store, and a local folder for derived indexes."""

import logging
import re
import shutil
import threading
import time
import uuid
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import platformdirs
import sqlalchemy as sa

from meshdex_index.catalog import changes, collections, history, jobs, loose_files, removed, space
from meshdex_index.catalog.connection import Catalog
from meshdex_index.catalog.schema import properties
from meshdex_index.replica import SNAPSHOT_FROM
from meshdex_index.settings import CATALOG_FILE, FILE_SCHEME, Settings
from meshdex_index.store import FileStore
from meshdex_index.thumbnails import Thumbnails
from meshdex_shapes.errors import InputError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from meshdex_index.replica.replica import Replica
    from meshdex_index.replica.several import Union

_START_SECONDS = 60
# Each replica maps a few files, and a process may open only so many. A small one is soon remade.
_MOST_REPLICAS, _MOST_UNIONS = 128, 16


@dataclass(frozen=True)
class Database:
    catalog: Catalog
    store: FileStore
    index_folder: Path
    identity: str
    settings: Settings
    _replicas: dict[int, Replica] = field(default_factory=dict)
    _unions: dict[frozenset[str], Union] = field(default_factory=dict)
    _every_replica: weakref.WeakSet[Replica] = field(default_factory=weakref.WeakSet)
    _listing: threading.Lock = field(default_factory=threading.Lock)  # of the three above

    @property
    def thumbnails(self) -> Thumbnails:
        return Thumbnails(self.index_folder / "thumbnails")

    def replica(self, collection: int) -> Replica:
        """This process's one searchable copy of a collection."""
        replica = self._replicas.get(collection) or self.new_replica(collection)
        with self._listing:
            replica = self._replicas[collection] = self._replicas.pop(collection, replica)
            if len(self._replicas) > _MOST_REPLICAS:  # they are in order of their last use
                for key, unused in list(self._replicas.items())[:-_MOST_REPLICAS]:
                    unused.unmap()
                    if len(unused.table) < SNAPSHOT_FROM:
                        del self._replicas[key]
        return replica

    def union(self, names: frozenset[str]) -> Union:
        """One searchable copy of those of these collections that exist. With no names, of all."""
        from meshdex_index.replica.several import SeveralSources, Union

        if union := self._unions.get(names):
            union.source.refresh_members()
        if not union or union.source.has_lost_member:
            source = SeveralSources(self.catalog, lambda name: not names or name in names)
            source.refresh_members()
            union = Union(source, self.index_folder)
        with self._listing:
            self._unions.pop(names, None)
            self._unions[names] = union
            for unused in list(self._unions)[:-_MOST_UNIONS]:
                del self._unions[unused]
        return union

    def new_replica(self, collection: int) -> Replica:
        """One for the caller alone, which can hold it still while searches go on."""
        from meshdex_index.replica.replica import Replica  # FAISS loads on first search

        replica = Replica(self.catalog, self.index_folder, collection)
        with self._listing:
            self._every_replica.add(replica)
        return replica

    def prepare_indexes(self, collection: int, added: int) -> None:
        """Fit and snapshot a large collection's default index, so that searches start at once."""
        slots = collections.by_key(self.catalog, collection).next_slot
        if slots // SNAPSHOT_FROM > max(0, slots - added) // SNAPSHOT_FROM:  # not at each small add
            from meshdex_index.replica import upkeep
            from meshdex_index.search.methods import BEST

            assert BEST.index
            upkeep.prepare(self.replica(collection), BEST.index)

    def replicas(self) -> list[Replica]:
        with self._listing:
            return list(self._replicas.values())

    def forget_replica(self, collection: int) -> None:
        """Free what was derived from a collection that has been dropped."""
        self._replicas.pop(collection, None)
        self._unmap(collection)
        shutil.rmtree(self.index_folder / str(collection), ignore_errors=True)

    def drop(self, collection: int) -> None:
        """Delete a collection, and give back its space. Its files go at the next `tidy`."""
        collections.drop(self.catalog, collection, self.settings.keep_unused_seconds)
        self.forget_replica(collection)
        space.release(self.catalog)

    def tidy(self) -> None:
        """Forget old jobs and changes, and delete the files that have lost their last user."""
        # Folders first: a collection that has one is in the catalog by then, unless dropped.
        folders = {int(path.name) for path in self.index_folder.glob("*") if path.name.isdecimal()}
        for dropped in folders - {record.key for record in collections.every(self.catalog)}:
            self.forget_replica(dropped)
        changes.trim(self.catalog)
        jobs.prune(self.catalog)
        removed.prune(self.catalog)
        history.prune(self.catalog)
        deleted = loose_files.collect(self.catalog, self.store, self.settings.keep_unused_seconds)
        if deleted or self.thumbnails.is_sweep_due():
            self.thumbnails.sweep(lambda hashes: loose_files.in_use(self.catalog, hashes))

    def close(self) -> None:
        self._unmap(None)
        self._replicas.clear()
        self._unions.clear()
        self.catalog.close()

    def _unmap(self, collection: int | None) -> None:
        """Let Windows delete the index files of one collection, or of all."""
        with self._listing:
            for replica in self._every_replica:
                if collection in (None, replica.collection):
                    replica.unmap()


def open_database(settings: Settings, create: bool = True) -> Database:
    folder = None if "://" in settings.db else Path(settings.db).expanduser().resolve()
    catalog = Catalog(_sqlite_url(folder, create) if folder else _postgres_url(settings.db))
    try:
        if not create and catalog.revision() is None:
            raise NotFoundError("this database is empty: `meshdex add` starts it")
        catalog.migrate()
        recorded = _properties(catalog, _absolute(settings.store), folder)
    except BaseException:
        catalog.close()
        raise
    store = _absolute(settings.store) or recorded["store"] or f"{folder}/files"
    if folder and not settings.index_folder:
        index_folder = folder / "indexes"
    else:
        cache = settings.index_folder or platformdirs.user_cache_dir("meshdex")
        index_folder = Path(cache) / recorded["identity"]
    return Database(
        catalog,
        FileStore(store, recorded["identity"]),
        index_folder,
        recorded["identity"],
        settings,
    )


def open_when_up(settings: Settings) -> Database:
    """Open a database, waiting up to a minute for PostgreSQL, which may start after a service."""
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            return open_database(settings)
        except UnavailableError as error:
            if "://" not in settings.db or time.monotonic() > deadline:
                raise
            logging.getLogger("meshdex.database").warning("waiting: %s", error)
            time.sleep(1)


def _absolute(store: str) -> str:
    store = FILE_SCHEME.sub("", store)
    return store if not store or "://" in store else str(Path(store).expanduser().resolve())


def _sqlite_url(folder: Path, create: bool) -> sa.URL:
    if not create and not (folder / CATALOG_FILE).exists():
        raise NotFoundError(f"there is no database at {folder}: `meshdex add` makes one")
    taken = [name for name in ("files", "indexes") if (folder / name).exists()]
    if taken and not (folder / CATALOG_FILE).exists():
        raise InputError(f"{folder} has a folder named {taken[0]} and no catalog: choose another")
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a database is a folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnavailableError(f"cannot make the database folder: {error}") from error
    return sa.URL.create("sqlite", database=str(folder / CATALOG_FILE))


def _postgres_url(text: str) -> sa.URL:
    try:
        url = _with_several_hosts(text) or sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("a database is a folder, or postgresql://user:password@host:port/name")
    return url


def _with_several_hosts(text: str) -> sa.URL | None:
    """libpq's postgresql://one:5432,two:5432/name, which SQLAlchemy takes only as options."""
    parts = re.fullmatch(r"([^/]*//(?:[^/]*@)?)([^/?@]*,[^/?@]*)([/?].*|)", text)
    if parts is None:
        return None
    hosts, ports = zip(*(_host_and_port(each) for each in parts[2].split(",")), strict=True)
    url = sa.make_url(parts[1] + parts[3])
    # A standby could neither take writes nor show every one that was acknowledged.
    options = {"host": ",".join(hosts), "port": ",".join(ports), "target_session_attrs": "primary"}
    return url.set(query={**options, **url.query})


def _host_and_port(address: str) -> tuple[str, str]:
    parts = urlsplit(f"//{address}")
    return unquote(parts.hostname or ""), str(parts.port or 5432)


def _properties(catalog: Catalog, store: str, folder: Path | None) -> dict[str, str]:
    """The database's identity and store. If it is new, this call records them."""

    def read_properties(reader: sa.Connection) -> dict[str, str]:
        return {row.name: row.value for row in reader.execute(properties.select())}

    with catalog.read() as reader:
        if found := read_properties(reader):
            return found
    if not folder and not store:
        raise InputError(
            "a new PostgreSQL database needs a place for its files that all its machines reach: "
            "give --store FOLDER_OR_URL"
        )
    with catalog.write() as writer:
        if not read_properties(writer):
            first = {"identity": uuid.uuid4().hex, "store": store}
            FileStore(store or f"{folder}/files", first["identity"]).claim()
            writer.execute(properties.insert(), [{"name": k, "value": v} for k, v in first.items()])
            collections.ensure(writer, collections.DEFAULT)
        return read_properties(writer)
