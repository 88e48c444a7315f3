"""From the format of release 0.2.0."""

import json
import unicodedata
from collections.abc import Iterator

import sqlalchemy as sa
from alembic import op

from meshdex_index.catalog import findings, schema, tallies
from meshdex_index.chunking import chunks

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _keep_versions()
    _sum_up_features()
    _list_removed_bodies()
    _mark_chosen_ids()
    _tie_findings_to_contents()
    _serve_many_users()
    op.add_column("shapes", sa.Column("accepted", sa.Text, nullable=False, server_default="{}"))
    schema.tallies.create(op.get_bind())
    tallies.recount(op.get_bind())


def _keep_versions() -> None:
    for table in ("shapes", "removed"):
        op.add_column(
            table, sa.Column("lineage", sa.BigInteger, nullable=False, server_default="0")
        )
    op.execute("UPDATE shapes SET lineage = fingerprint")
    op.add_column("removed", sa.Column("kind", sa.Text, nullable=False, server_default="file"))
    op.create_index("removed_by_id", "removed", ["collection", "id"])
    op.create_index("removed_by_lineage", "removed", ["collection", "lineage"])


def _sum_up_features() -> None:
    """The next reindex fills these in."""
    op.add_column("shapes", sa.Column("holes", sa.BigInteger))
    for name in ("hole_diameters", "shaft_diameters"):
        op.add_column("shapes", sa.Column(name, sa.Text, nullable=False, server_default="[]"))


def _list_removed_bodies() -> None:
    """Their metadata was kept under "TRIANGLES AREA", and nothing was known of the whole."""
    change = sa.text("UPDATE removed SET bodies = :bodies WHERE collection = :of AND key = :key")
    for row in list(_rows("SELECT collection, key, bodies FROM removed")):
        by_measures = json.loads(row.bodies).items()
        bodies = [("", [float(measures.split()[1]) ** 0.5], own) for measures, own in by_measures]
        listed = json.dumps([("", [], "{}"), *bodies])
        op.get_bind().execute(change, {"bodies": listed, "of": row.collection, "key": row.key})


def _mark_chosen_ids() -> None:
    """Format 0001 did not record which ids users chose. A sync must never change those."""
    for table, key, file in (
        ("shapes", "slot", "file"),
        ("items", "key", "id"),
        ("removed", "key", "id"),
    ):
        rows = _rows(
            f"SELECT collection, {key} AS place, {file} AS file, name, source FROM {table} "
            "WHERE NOT explicit_id"
        )
        chosen = [{"of": row.collection, "at": row.place} for row in rows if _is_chosen(row)]
        change = f"UPDATE {table} SET explicit_id = true WHERE collection = :of AND {key} = :at"
        for chunk in chunks(chosen, 5000):
            op.get_bind().execute(sa.text(change), chunk)


def _is_chosen(row: sa.Row) -> bool:
    """An id that comes from a path is the file's name, or ends in its folder and its name."""
    name, source = (unicodedata.normalize("NFC", each) for each in (row.name, row.source))
    folder = source.replace("\\", "/").rpartition("/")[0].rpartition("/")[2]
    return bool(name) and row.file != name and not row.file.endswith(f"{folder}/{name}")


def _tie_findings_to_contents() -> None:
    """A shape that no job has brought since a survey began still has the content that it saw."""
    op.add_column("findings", sa.Column("contents", sa.Text, nullable=False, server_default="[]"))
    change = sa.text("UPDATE findings SET contents = :contents WHERE job = :job AND place = :place")
    for job in list(_rows("SELECT * FROM jobs WHERE id IN (SELECT job FROM findings)")):
        untouched = _rows(
            "SELECT shapes.*, collections.name AS holder FROM shapes JOIN collections "
            "ON collections.key = shapes.collection WHERE last_seen < :created "
            "AND (collections.key = :own OR collections.name = :against)",
            created=job.created,
            own=job.collection,
            against=json.loads(job.options).get("against", ""),
        )
        contents = {}
        for shape in untouched:
            holder = "" if shape.collection == job.collection else shape.holder
            contents[holder, shape.id] = findings.content_of(shape)
        for row in list(_rows("SELECT * FROM findings WHERE job = :job", job=job.id)):
            then = [contents.get(each, "") for each in findings.named(json.loads(row.finding))]
            values = {"contents": json.dumps(then), "job": job.id, "place": row.place}
            op.get_bind().execute(change, values)


def _serve_many_users() -> None:
    for table in (schema.keys, schema.limits, schema.history):
        table.create(op.get_bind())
    for name in ("shapes", "items", "removed"):
        op.add_column(name, sa.Column("bytes", sa.BigInteger, nullable=False, server_default="0"))
    op.execute("ALTER TABLE evaluations RENAME COLUMN number TO key")
    op.add_column(
        "evaluations", sa.Column("number", sa.BigInteger, nullable=False, server_default="0")
    )
    op.execute("UPDATE evaluations SET number = key")
    op.add_column("jobs", sa.Column("author", sa.Text, nullable=False, server_default=""))
    op.add_column(
        "jobs", sa.Column("is_private", sa.Boolean, nullable=False, server_default=sa.false())
    )


def _rows(query: str, **values: object) -> Iterator[sa.Row]:
    return iter(op.get_bind().execute(sa.text(query), values))
