"""The catalog's tables. A change here needs a revision in `migrations/` and a new REVISION."""

import sqlalchemy as sa

REVISION = "0003"

# SQLite numbers rows by itself only where the key's type is spelled INTEGER.
Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Byte order on both databases, so that listings page alike and prefixes are ranges.
Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

tables = sa.MetaData()


def _required_column(name: str, kind: sa.types.TypeEngine | type[sa.types.TypeEngine]) -> sa.Column:
    return sa.Column(name, kind, nullable=False)


def _counter(name: str) -> sa.Column:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def _file_columns() -> list[sa.Column]:
    """What a shape inherits from the work item that made it."""
    return [
        _required_column("collection", Key),
        _required_column("id", Name),
        _required_column("name", sa.Text),
        _required_column("source", Name),
        _required_column("stamp", sa.Text),
        _required_column("sha256", Name),  # of the file: its address in the store
        _required_column("given_units", sa.Text),
        _required_column("parts", sa.Boolean),
        _required_column("metadata", sa.Text),
        sa.Column("explicit_id", sa.Boolean, nullable=False, server_default=sa.false()),
        # Earlier paths of the same content under the same id, as JSON: other copies of a library.
        sa.Column("other_sources", sa.Text, nullable=False, server_default="[]"),
        # When the first and the latest job that brought it began.
        sa.Column("first_seen", sa.Double, nullable=False, server_default="0"),
        sa.Column("last_seen", sa.Double, nullable=False, server_default="0"),
        _counter("bytes"),  # of the file; 0 until it is measured, for one from an earlier release
    ]


properties = sa.Table(
    "properties",
    tables,
    sa.Column("name", Name, primary_key=True),
    _required_column("value", sa.Text),
)

collections = sa.Table(
    "collections",
    tables,
    sa.Column("key", Key, primary_key=True),
    sa.Column("name", Name, nullable=False, unique=True),
    _required_column("renderer", sa.Text),
    _required_column("deep_model", sa.Text),
    # The versions at the last reindex. Shapes that it left behind could not be redone.
    sa.Column("reindexed_to", sa.Text, nullable=False, server_default=""),
    *map(_counter, ("next_slot", "added", "failed")),
    sqlite_autoincrement=True,
)

# A slot is one version of one shape's geometry. It is never reused, so indexes only append.
shapes = sa.Table(
    "shapes",
    tables,
    *_file_columns(),
    _required_column("slot", sa.BigInteger),
    _required_column("fingerprint", sa.BigInteger),  # random: tells a cached record's shape
    _required_column("item", sa.BigInteger),  # that wrote it: an older one may not overwrite it
    _required_column("version", sa.Text),  # of the reader, renderer and measurements
    _required_column("file", Name),
    _required_column("body", sa.Integer),
    sa.Column("units", sa.Text),
    _required_column("size", sa.Double),
    _required_column("area", sa.Double),
    _required_column("extents", sa.Text),
    _required_column("triangles", sa.BigInteger),
    sa.Column("body_name", sa.Text, nullable=False, server_default=""),  # as its file calls it
    sa.Column("quantity", sa.BigInteger, nullable=False, server_default="1"),
    sa.Column("warnings", sa.Text, nullable=False, server_default="[]"),
    sa.Column("volume", sa.Double),  # of a closed surface
    sa.Column("closed", sa.Boolean),  # unknown until a shape from release 0.1.0 is reindexed
    _counter("lineage"),  # random: stays with a file through new versions and renames
    # These sum up the descriptor `features`. The count is unknown until the shape has that.
    sa.Column("holes", sa.BigInteger),
    sa.Column("hole_diameters", sa.Text, nullable=False, server_default="[]"),
    sa.Column("shaft_diameters", sa.Text, nullable=False, server_default="[]"),
    # The metadata that came from suggestions, as JSON: [value, batch, time] under each key.
    sa.Column("accepted", sa.Text, nullable=False, server_default="{}"),
    sa.PrimaryKeyConstraint("collection", "slot"),
    sa.Index("shapes_by_id", "collection", "id", unique=True),
    sa.Index("shapes_by_file", "collection", "file"),
    sa.Index("shapes_by_source", "collection", "source"),
    sa.Index("shapes_by_content", "sha256"),
)

# What `find` looks through. The database keeps the index of `grams` in step by itself.
words = sa.Table(
    "words",
    tables,
    _required_column("collection", Key),
    _required_column("slot", sa.BigInteger),
    _required_column("text", Name),
    _required_column("grams", Name),
    sa.PrimaryKeyConstraint("collection", "slot"),
)
SLOT_BITS = 40  # FTS5 knows a row by one number, which holds both its collection and its slot
_WORD_INDEX = {
    "sqlite": (
        "CREATE VIRTUAL TABLE word_index USING fts5"
        "(grams, content='', detail=none, columnsize=0, tokenize=ascii)",
        "CREATE TRIGGER words_entered AFTER INSERT ON words BEGIN INSERT INTO word_index"
        f"(rowid, grams) VALUES ((new.collection << {SLOT_BITS}) + new.slot, new.grams); END",
        "CREATE TRIGGER words_forgotten AFTER DELETE ON words BEGIN INSERT INTO word_index"
        "(word_index, rowid, grams) VALUES "
        f"('delete', (old.collection << {SLOT_BITS}) + old.slot, old.grams); END",
    ),
    # Every lookup reads all of the pending list, which by default grows to 4 MB.
    "postgresql": (
        "CREATE INDEX word_index ON words USING gin (string_to_array(grams, ' ')) "
        "WITH (gin_pending_list_limit = 128)",
    ),
}


@sa.event.listens_for(words, "after_create")
def _create_word_index(table: sa.Table, connection: sa.Connection, **_: object) -> None:
    for statement in _WORD_INDEX[connection.dialect.name]:
        connection.exec_driver_sql(statement)


descriptors = sa.Table(
    "descriptors",
    tables,
    _required_column("collection", Key),
    _required_column("name", Name),
    _required_column("slot", sa.BigInteger),
    _required_column("version", sa.Integer),
    _required_column("data", sa.LargeBinary),
    sa.PrimaryKeyConstraint("collection", "name", "slot"),
)

tallies = sa.Table(
    "tallies",
    tables,
    _required_column("collection", Key),
    _required_column("name", Name),
    _required_column("version", Name),
    _required_column("shapes", sa.BigInteger),
    sa.PrimaryKeyConstraint("collection", "name", "version"),
)

# Writers take turns, so positions are in commit order. No slot means a change to `fits`.
changes = sa.Table(
    "changes",
    tables,
    sa.Column("position", Key, primary_key=True),
    _required_column("collection", Key),
    sa.Column("slot", sa.BigInteger),
    sa.Index("changes_by_collection", "collection", "position"),
    sqlite_autoincrement=True,
)

fits = sa.Table(
    "fits",
    tables,
    sa.Column("key", Key, primary_key=True),
    _required_column("collection", Key),
    _required_column("descriptor", Name),
    _required_column("version", sa.Integer),
    _required_column("shapes", sa.BigInteger),
    _required_column("active", sa.Boolean),
    _required_column("centroids", sa.LargeBinary),
    sqlite_autoincrement=True,
)

jobs = sa.Table(
    "jobs",
    tables,
    sa.Column("id", Name, primary_key=True),
    _required_column("collection", Key),
    _required_column("kind", sa.Text),
    _required_column("state", sa.Text),  # "receiving", "closed" or "cancelled"
    _required_column("options", sa.Text),
    sa.Column("follow_up", Name, nullable=False, server_default=""),  # a job for slow descriptors
    _required_column("created", sa.Double),
    _required_column("touched", sa.Double),
    *map(_counter, ("added", "replaced", "unchanged", "failed", "unsupported", "skipped")),
    *map(_counter, ("pending", "cancelled", "unsent", "warnings")),
    _counter("percent"),  # of a survey
    # Its sender stopped before the end, so no retry can finish it.
    sa.Column("cut_short", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("author", sa.Text, nullable=False, server_default=""),  # the caller who started it
    # Its author reaches only some collections, so it may not profit from work done for others.
    sa.Column("is_private", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("jobs_by_pending", "pending", "touched"),
    sa.Index("jobs_by_collection", "collection", "created"),
)

# Unfinished or cancelled work, and failures. An item that succeeds is deleted.
items = sa.Table(
    "items",
    tables,
    sa.Column("key", Key, primary_key=True),
    _required_column("job", Name),
    *_file_columns(),
    sa.Column("slot", sa.BigInteger),  # set where the item only refreshes that version
    # "pending", "failed", "unsupported" or "cancelled"; or "warning", about an indexed file;
    # or "receipt", for a batch that an open job has taken.
    _required_column("state", sa.Text),
    _counter("attempts"),
    sa.Column("lease", sa.Double, nullable=False, server_default="0"),
    sa.Column("reason", sa.Text, nullable=False, server_default=""),
    sa.Index("items_by_job", "job", "state", "key"),
    sa.Index("items_by_id", "collection", "id"),
    sa.Index("items_by_source", "collection", "source"),
    sa.Index("items_by_content", "sha256", "lease"),
    sqlite_autoincrement=True,
)

# What is kept of removed and replaced shapes. `bodies` is a JSON list of `Body` records.
removed = sa.Table(
    "removed",
    tables,
    *_file_columns(),
    _required_column("key", Name),
    _required_column("bodies", sa.Text),
    _required_column("since", sa.Double),
    sa.Column("kind", sa.Text, nullable=False, server_default="file"),
    _counter("lineage"),
    sa.PrimaryKeyConstraint("collection", "key"),
    sa.Index("removed_by_id", "collection", "id"),
    sa.Index("removed_by_lineage", "collection", "lineage"),
    sa.Index("removed_by_source", "collection", "source"),
    sa.Index("removed_by_content", "sha256"),
    sa.Index("removed_by_age", "since"),
)

# What a survey found, such as each family, as JSON. It goes with its job.
findings = sa.Table(
    "findings",
    tables,
    _required_column("collection", Key),
    _required_column("job", Name),
    _required_column("place", sa.BigInteger),
    _required_column("finding", sa.Text),
    # The content of each shape that it names, as a JSON list. It holds while they have those.
    sa.Column("contents", sa.Text, nullable=False, server_default="[]"),
    sa.PrimaryKeyConstraint("job", "place"),
)

# Stored files that may have no user left, and since when.
loose_files = sa.Table(
    "loose_files",
    tables,
    sa.Column("sha256", Name, primary_key=True),
    _required_column("since", sa.Double),
    sa.Index("loose_files_by_age", "since"),
)

evaluations = sa.Table(
    "evaluations",
    tables,
    sa.Column("key", Key, primary_key=True),
    _required_column("collection", Key),
    _counter("number"),  # within its collection
    _required_column("job", Name),
    _required_column("basis", Name),
    _required_column("summary", sa.Text),
    _required_column("detail", sa.Text),
    sqlite_autoincrement=True,
)

schedules = sa.Table(
    "schedules",
    tables,
    _required_column("collection", Key),
    _required_column("name", Name),
    _required_column("timing", sa.Text),
    _required_column("plan", sa.Text),
    _required_column("last_run", sa.Double),
    sa.Column("last_job", Name),
    sa.PrimaryKeyConstraint("collection", "name"),
)

# These three name collections, and outlast them.
keys = sa.Table(
    "keys",
    tables,
    sa.Column("name", Name, primary_key=True),
    sa.Column("sha256", Name, nullable=False, unique=True),  # of the secret
    _required_column("read_only", sa.Boolean),
    _required_column("collections", sa.Text),  # a JSON list; an empty one stands for all
    sa.Column("expires", sa.Double),
    _required_column("created", sa.Double),
)

limits = sa.Table(
    "limits",
    tables,
    sa.Column("name", Name, primary_key=True),
    _required_column("shapes", sa.BigInteger),
    _required_column("bytes", sa.BigInteger),
)

history = sa.Table(
    "history",
    tables,
    sa.Column("number", Key, primary_key=True),
    _required_column("time", sa.Double),
    _required_column("who", Name),
    _required_column("action", sa.Text),
    _required_column("collection_name", Name),
    _required_column("ids", sa.Text),
    sa.Index("history_by_age", "time"),
    sqlite_autoincrement=True,
)
