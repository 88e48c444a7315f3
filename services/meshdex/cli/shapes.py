"""The commands that list, show, edit and remove shapes and collections."""

from pathlib import Path

import click

from meshdex.cli.common import OUTPUT_FILE, Target, as_typed, parse_metadata, target_options
from meshdex.cli.finding import (
    after_option,
    dimensions,
    full_id,
    limit_option,
    measure,
    print_page,
    where_option,
)
from meshdex.cli.output import clean, compact, print_json
from meshdex.cli.progress import progress_bar
from meshdex.sources.names import may_be_side_file
from meshdex_index.values import Shape
from meshdex_shapes.errors import ConflictError
from meshdex_shapes.readers.side_files import packed_suffix, path_below, unpack


@click.command("list")
@where_option
@after_option
@limit_option
@click.option("--keys", is_flag=True, help="List the collection's metadata keys instead.")
@target_options
def list_shapes(
    target: Target, as_json: bool, where: tuple[str, ...], after: str, limit: int, keys: bool
) -> None:
    """List shapes in order of id, a page at a time."""
    if keys and (where or after):
        raise click.UsageError("--keys lists those of the whole collection, and takes no filter")
    with target.open() as shapes, progress_bar("Listing"):
        found = shapes.metadata_keys() if keys else shapes.page(after, limit, where=where)
    if not isinstance(found, list):
        print_page(found, as_json)
    elif as_json:
        print_json({"keys": found})
    else:
        click.echo("\n".join(map(clean, found)) or "No shape has metadata.")


@click.command()
@click.argument("shape_id", metavar="ID")
@click.option("--file", type=OUTPUT_FILE, help="Save the original file here.")
@click.option("--mesh", type=OUTPUT_FILE, help="Save just this shape or body, as STL, PLY or OBJ.")
@click.option("--picture", type=OUTPUT_FILE, help="Save a PNG thumbnail here.")
@target_options
def get(
    target: Target,
    as_json: bool,
    shape_id: str,
    file: Path | None,
    mesh: Path | None,
    picture: Path | None,
) -> None:
    """Show one shape, or fetch its file or picture."""
    with target.open() as shapes, progress_bar("Fetching"):
        shape_id = full_id(shapes, shape_id)
        shape = shapes.get(shape_id)
        if file:
            _save(shapes.file(shape_id).content, file)
        if mesh:
            mesh.write_bytes(shapes.extract(shape_id, mesh.suffix).content)
        if picture:
            picture.write_bytes(shapes.thumbnail(shape_id, 512))
    _show(shape, as_json)


@click.command()
@click.argument("shape_id", metavar="ID")
@click.argument("metadata", nargs=-1, required=True, metavar="KEY=VALUE...")
@click.option("--replace", is_flag=True, help="Drop the other keys.")
@target_options
def update(
    target: Target, as_json: bool, shape_id: str, metadata: tuple[str, ...], replace: bool
) -> None:
    """Edit a shape's metadata. KEY=null deletes a key."""
    with target.open() as shapes:
        shape_id = full_id(shapes, shape_id, will_change=True)
        _show(shapes.update(shape_id, parse_metadata(metadata), replace=replace), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True)
@click.option("--missing-ok", is_flag=True, help="Pass over unknown ids, and take only whole ones.")
@target_options
def remove(target: Target, as_json: bool, ids: tuple[str, ...], missing_ok: bool) -> None:
    """Remove shapes by id. Your own files are not touched."""
    with target.open() as shapes, progress_bar("Removing"):
        named = ids if missing_ok else [full_id(shapes, each, will_change=True) for each in ids]
        removed = shapes.remove(named, missing_ok=missing_ok)
    if as_json:
        print_json({"removed": removed})
    else:
        click.echo(f"{removed:,} removed")


@click.command()
@target_options
def status(target: Target, as_json: bool) -> None:
    """Show a collection's size and what it waits for."""
    with target.open() as shapes, progress_bar("Counting"):
        found, names = shapes.status(), shapes.collections()
    if as_json:
        print_json({**vars(found), "collections": names})
        return
    _print_fields(
        {
            "collection": found.collection,
            "shapes": f"{found.shapes:,}",
            "pending": found.pending and as_typed(f"{found.pending:,} (see `meshdex jobs`)"),
            "stale": found.stale and as_typed(f"{found.stale:,} (run `meshdex reindex`)"),
            "renderer": found.renderer,
            "deep model": found.deep_model,
            "others": ", ".join(name for name in names if name != found.collection),
        }
    )


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@target_options
def drop(target: Target, as_json: bool, yes: bool) -> None:
    """Delete a collection with all of its shapes."""
    with target.open() as shapes:
        count = len(shapes)
        if not yes:
            click.confirm(f"Delete {shapes.name!r} and its {count:,} shapes?", abort=True, err=True)
        with progress_bar("Removing"):
            shapes.drop()
    if as_json:
        print_json({"removed": count})


def _save(content: bytes, path: Path) -> None:
    """A model's side files go beside it, unless a zip of them all is asked for."""
    if packed_suffix(content) and path.suffix.lower() != ".zip":
        content, side_files = unpack(content)
        for name, data in side_files.items():
            place = path.parent / name
            # An upload may call its side file anything, such as ".bashrc".
            is_plain = path_below(name) == name and may_be_side_file(name)
            if not is_plain or (place.exists() and place.read_bytes() != data):
                raise ConflictError(f"a side file cannot be written to {place}: save it as a .zip")
        for name, data in side_files.items():
            (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
            (path.parent / name).write_bytes(data)
    path.write_bytes(content)


def _show(shape: Shape, as_json: bool) -> None:
    if as_json:
        print_json(shape)
        return
    _print_fields(
        {
            "id": shape.id,
            "name": shape.body and shape.name,
            "quantity": shape.body and f"{shape.quantity:,}",
            "source": shape.source,
            "triangles": f"{shape.triangles:,}",
            "extents": dimensions(shape),
            "area": measure(shape.area, 6, shape.units, "²"),
            "volume": shape.volume is not None and measure(shape.volume, 6, shape.units, "³"),
            "closed": {True: "yes", False: "no", None: ""}[shape.closed],
            "size": measure(shape.size, 4, shape.units),
            "metadata": compact(shape.metadata),
        }
    )
    for warning in shape.warnings:
        _print_fields({"warning": warning})


def _print_fields(fields: dict[str, object]) -> None:
    for name, value in fields.items():
        if value:
            click.echo(f"{name:<12}{clean(str(value))}")
