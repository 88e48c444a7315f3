"""From the format of release 0.1.0."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from celery.schedules import crontab_parser

from meshdex_index.catalog import schema, words
from meshdex_index.catalog.schema import Key, Name

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("shapes", "items", "loose_files"):
        op.execute(f"ALTER TABLE {table} RENAME COLUMN content TO sha256")
    _version_descriptors_apart()
    _spell_out_cron_ranges()
    _keep_what_readers_tell()
    op.add_column("shapes", sa.Column("volume", sa.Double))
    op.add_column("shapes", sa.Column("closed", sa.Boolean))
    _index_words()
    _keep_findings()
    op.add_column("jobs", sa.Column("percent", sa.BigInteger, nullable=False, server_default="0"))
    _count_what_jobs_left()
    _remember_for_sync()


def _version_descriptors_apart() -> None:
    """A shape's version ended in the versions of all descriptors, and now in that of measuring."""
    listed = "moments1,d21,sphere1,octree1,silhouette1,depth1,signature1,shortlist1"
    op.execute(f"UPDATE shapes SET version = replace(version, '{listed}', '1')")
    op.add_column("jobs", sa.Column("follow_up", Name, nullable=False, server_default=""))
    # Work for `deep` was queued by body, and now by file. The next reindex queues it again.
    op.execute("DELETE FROM items WHERE job IN (SELECT id FROM jobs WHERE kind = 'deep')")
    op.execute("DELETE FROM jobs WHERE kind = 'deep' AND pending + failed > 0")


def _spell_out_cron_ranges() -> None:
    """Celery read these lines, and took ranges such as 22-2 and fri-mon, which cron does not."""
    connection, limits = op.get_bind(), ((60, 0), (24, 0), (31, 1), (12, 1), (8, 0))
    for line in connection.scalars(sa.text("SELECT DISTINCT timing FROM schedules")).all():
        if len(fields := line.split()) == len(limits):
            for place, (field, limit) in enumerate(zip(fields, limits, strict=True)):
                if not field.strip("*/").replace(",", "").isdigit() and field != "*":
                    fields[place] = ",".join(map(str, sorted(crontab_parser(*limit).parse(field))))
            change = sa.text("UPDATE schedules SET timing = :new WHERE timing = :old")
            connection.execute(change, {"new": " ".join(fields), "old": line})


def _keep_findings() -> None:
    kinds: dict[str, Any] = {
        "collection": Key,
        "job": Name,
        "place": sa.BigInteger,
        "finding": sa.Text,
    }
    op.create_table(
        "findings",
        *(sa.Column(name, kind, nullable=False) for name, kind in kinds.items()),
        sa.PrimaryKeyConstraint("job", "place"),
    )


def _count_what_jobs_left() -> None:
    for name in ("cancelled", "unsent"):
        op.add_column("jobs", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.add_column(
        "jobs", sa.Column("cut_short", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.execute("UPDATE jobs SET cut_short = true WHERE state = 'cancelled'")  # its files are gone


def _index_words() -> None:
    connection, last = op.get_bind(), {"collection": 0, "slot": 0}
    schema.words.create(connection)
    following = sa.text(
        "SELECT * FROM shapes WHERE (collection, slot) > (:collection, :slot) "
        "ORDER BY collection, slot LIMIT 5000"
    )
    while rows := [row._asdict() for row in connection.execute(following, last)]:
        words.enter(connection, rows)
        last = rows[-1]


def _keep_what_readers_tell() -> None:
    """Warnings, and the names and quantities of bodies. The next reindex fills them in."""
    for table, name, kind, default in (
        ("shapes", "body_name", sa.Text(), ""),
        ("shapes", "quantity", sa.BigInteger(), "1"),
        ("shapes", "warnings", sa.Text(), "[]"),
        ("jobs", "warnings", sa.BigInteger(), "0"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))


def _remember_for_sync() -> None:
    def new_columns() -> list[sa.Column]:
        return [
            sa.Column("explicit_id", sa.Boolean, nullable=False, server_default=sa.false()),
            sa.Column("other_sources", sa.Text, nullable=False, server_default="[]"),
            sa.Column("first_seen", sa.Double, nullable=False, server_default="0"),
            sa.Column("last_seen", sa.Double, nullable=False, server_default="0"),
        ]

    for table in ("shapes", "items"):
        for column in new_columns():
            op.add_column(table, column)
    kinds: dict[str, Any] = {
        **{"collection": Key, "parts": sa.Boolean, "since": sa.Double},
        **dict.fromkeys(("key", "id", "source", "sha256"), Name),
        **dict.fromkeys(("name", "stamp", "given_units", "metadata", "bodies"), sa.Text),
    }
    op.create_table(
        "removed",
        *(sa.Column(name, kind, nullable=False) for name, kind in kinds.items()),
        *new_columns(),
        sa.PrimaryKeyConstraint("collection", "key"),
    )
    op.create_index("removed_by_source", "removed", ["collection", "source"])
    op.create_index("removed_by_content", "removed", ["sha256"])
    op.create_index("removed_by_age", "removed", ["since"])
