"""`meshdex find`, and how other commands take filters and short ids."""

import re
from collections.abc import Iterable
from functools import partial
from itertools import islice

import click

from meshdex import Collection, InputError, NotFoundError, Shape
from meshdex.cli.common import Target, target_options
from meshdex.cli.output import clean, compact, print_json, print_table, rounded
from meshdex.cli.progress import progress_bar
from meshdex.messages import ShapePage
from meshdex_index.metadata import fold

_LISTED = 10
_SUFFIX = re.compile(r"\.[a-z0-9]{2,5}(\.gz)?(?=(#\d+)?$)")

where_option = click.option(
    "--where",
    multiple=True,
    metavar="FILTER",
    help="material=pla,abs, material!=pla, grams=1..5, made>=2024, shape.length<50, "
    "shape.hole=M3, shape.format=step, shape.folder=gears, or JSON; may be repeated.",
)
after_option = click.option("--after", default="", metavar="ID", help="Start after this id.")
limit_option = click.option("--limit", default=100, show_default=True, help="At most 1,000.")


@click.command()
@click.argument("words", nargs=-1)
@where_option
@after_option
@limit_option
@click.option("--count", is_flag=True, help="Only say how many there are.")
@target_options
def find(
    target: Target,
    as_json: bool,
    words: tuple[str, ...],
    where: tuple[str, ...],
    after: str,
    limit: int,
    count: bool,
) -> None:
    """Find shapes by words, or parts of words, in their ids, names and metadata."""
    if not (words or where):
        raise click.UsageError("give words or --where")
    with target.open() as shapes, progress_bar("Finding"):
        ask = shapes.count if count else partial(shapes.page, after, limit)
        found = ask(words=" ".join(words), where=where)
    if isinstance(found, ShapePage):
        print_page(found, as_json)
    else:
        print_json({"count": found} if as_json else found)


def print_page(page: ShapePage, as_json: bool) -> None:
    if as_json:
        print_json(page)
        return
    if not page.shapes:
        click.echo("No shapes found.")
    print_table(
        ("id", "name", "triangles", "extents", "metadata"),
        (
            (s.id, _own_name(s), f"{s.triangles:,}", dimensions(s), compact(s.metadata))
            for s in page.shapes
        ),
    )
    if page.next:
        click.echo(f"There are more: --after {clean(page.next)!r}", err=True)


def dimensions(shape: Shape) -> str:
    *sides, last = shape.extents
    return " × ".join([*(rounded(side, 4) for side in sides), measure(last, 4, shape.units)])


def measure(value: float, digits: int, units: str | None, power: str = "") -> str:
    return rounded(value, digits) + (f" {units}{power}" if units else "")


def _own_name(shape: Shape) -> str:
    return shape.name if shape.body and shape.name not in shape.id else ""


def full_id(shapes: Collection, typed: str, will_change: bool = False) -> str:
    """The id that `typed` is, or is the file name or the end of. The suffix may be left out.

    A shape that will be changed must be named by whole steps of its path. Text that names no shape
    comes back as it is, for the call to refuse.
    """
    if not typed.strip() or typed in shapes:
        return typed
    wanted = fold(typed).replace("\\", "/")
    named: list[str] = []
    ending: list[str] = []
    others: list[str] = []
    for shape in shapes.find(wanted):
        forms = [f"/{fold(name)}" for name in (shape.id, _own_name(shape))]
        forms += [_SUFFIX.sub("", form) for form in forms]
        if any(form.endswith(f"/{wanted}") for form in forms):
            named.append(shape.id)
        elif any(form.endswith(wanted) for form in forms):
            ending.append(shape.id)
        elif wanted in forms[0]:
            others.append(shape.id)
        if len(named) > _LISTED:
            break
    certain = named or ([] if will_change else ending)
    if len(certain) == 1:
        click.echo(f"{clean(typed)} is {clean(certain[0])}", err=True)
        return certain[0]
    if certain:
        raise InputError(f"{typed[:300]!r} could be {_list_some(certain)}")
    if ending or others:
        raise NotFoundError(f"there is no shape {typed[:300]!r}: try {_list_some(ending + others)}")
    return typed


def full_ids(shapes: Collection, typed: Iterable[str]) -> list[str]:
    return [full_id(shapes, each) for each in typed]


def id_or_typed(shapes: Collection, typed: str) -> str:
    """`full_id` for a batch, in which one bad query must not stop the others."""
    try:
        return full_id(shapes, typed)
    except (InputError, NotFoundError) as error:
        click.echo(clean(str(error)), err=True)
        return typed


def _list_some(ids: list[str]) -> str:
    return ", ".join(islice(ids, _LISTED)) + (" or others" if ids[_LISTED:] else "")
