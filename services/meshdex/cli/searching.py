"""`meshdex search`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from meshdex import Collection, Hit, InputError, NotFoundError
from meshdex.cli.common import OUTPUT_FILE, Target, as_typed, target_options
from meshdex.cli.finding import full_id, full_ids, id_or_typed, where_option
from meshdex.cli.output import clean, compact, print_json, print_table, rounded
from meshdex.cli.progress import progress_bar
from meshdex.sources import load_picture
from meshdex.statuses import EXIT_SOME_FAILED
from meshdex_shapes.comparison.result import with_liberties
from meshdex_shapes.pictures import is_picture

_PICTURED_HITS = 23
_CLOSE = 0.9  # the similarity of a close relative
_RELATIONS = {
    "copy": "is a copy of it",
    "part": "is part of it",
    "holder": "holds it",
    "overlap": "shares a part",
}


@click.command()
@click.argument("files", nargs=-1)
@click.option("--id", "ids", multiple=True, help="Search for a stored shape; may be repeated.")
@click.option(
    "--text",
    "texts",
    multiple=True,
    help="Words that say what to find; needs deep. With --match holes: '4 M3 on a 31 square'.",
)
@click.option("-k", "--k", default=10, show_default=True, help="How many hits.")
@click.option(
    "--match",
    default="",
    metavar="whole|part|contents|any|holes",
    help="part: the shapes that the query is a piece or a scan of. contents: those that lie in it. "
    "any: those of which it is an altered copy, a part or a holder. "
    "holes: those with its holes in the same places.",
)
@click.option(
    "--holes",
    default="",
    metavar="0,1,4",
    callback=lambda _context, _option, text: [click.INT(n) for n in text.replace(",", " ").split()],
    help="With --match holes: only these, as `meshdex features` numbers them.",
)
@click.option(
    "--box",
    default="",
    metavar="LEFT,TOP,RIGHT,BOTTOM",
    callback=lambda _context, _option, text: [*map(click.FLOAT, text.replace(",", " ").split())],
    help="The part of a picture to search with, in pixels.",
)
@click.option(
    "--method",
    default="best",
    show_default=True,
    help="best, deep, moments, d2, sphere, octree, sa, esa, esa-ra, esa-rc, dba, edba, edba-ra "
    "or edba-rd.",
)
@click.option("--rerank", is_flag=True, help="Blend the octree into a paper's method.")
@click.option("--exact", is_flag=True, help="Shortlist by a full scan.")
@click.option("--verify", is_flag=True, help="Compare each hit, to show which are true copies.")
@click.option("--distinct", is_flag=True, help="Show one hit for each set of copies.")
@click.option(
    "--in",
    "collections",
    multiple=True,
    metavar="NAME",
    help="Search this collection; may be repeated. '*' is all that the key reaches.",
)
@where_option
@click.option("--size-within", metavar="10%", help="Only shapes of about the query's real size.")
@click.option("--min-similarity", type=float, help="Only hits at least this similar (0 to 1).")
@click.option("--good", multiple=True, metavar="ID", help="More like this; may be repeated.")
@click.option("--bad", multiple=True, metavar="ID", help="Fewer like this; may be repeated.")
@click.option("--units", help="Of a query file that declares none.")
@click.option("--picture", type=OUTPUT_FILE, help="Draw to a PNG.")
@target_options
def search(
    target: Target,
    as_json: bool,
    files: tuple[str, ...],
    ids: tuple[str, ...],
    texts: tuple[str, ...],
    picture: Path | None,
    **options: Any,
) -> None:
    """Find the shapes most like a model, a picture, words or a stored shape.

    Several queries make a batch.
    """
    count = len(files) + len(ids) + len(texts)
    if not count or (picture and count > 1):
        raise click.UsageError("give a file, --id or --text" + (": one, to draw" if count else ""))
    options["size_within"] = parse_fraction(options["size_within"])
    options["collections"] = options["collections"] or None
    if count == 1 and files and not (Path(files[0]).suffix or Path(files[0]).exists()):
        raise NotFoundError(f"{files[0]}: no such file. Give words with --text, an id with --id")
    if files:
        target.start_parsers()
    with target.open() as shapes:
        for marked in ("good", "bad"):
            options[marked] = full_ids(shapes, options[marked])
        if count > 1:
            _search_batch(shapes, files, ids, texts, options, as_json)
            return
        file, text = next(iter(files), None), next(iter(texts), None)
        shape_id = full_id(shapes, ids[0]) if ids else None
        with progress_bar("Searching"):
            hits = shapes.search(file, id=shape_id, text=text, **options)
            if picture:
                picture.write_bytes(
                    hits_picture(shapes, file, shape_id, hits, text, options["box"])
                )
    if as_json:
        print_json({"hits": hits})
    else:
        print_hits(hits)
        if hits and len(hits) == options["k"] and hits[-1].found:
            click.echo("There may be more: give a larger -k.", err=True)
        if file and not options["match"]:
            _lead_on(hits)


def _lead_on(hits: Sequence[Hit]) -> None:
    """Someone who searches with a piece does not know that there is a match for that."""
    alike = [hit.similarity for hit in hits if hit.similarity and hit.coverage is None]
    if alike and max(alike) < _CLOSE:
        click.echo(
            "Nothing is close. If this may be a piece or an altered copy, try --match any.",
            err=True,
        )


def _search_batch(
    shapes: Collection,
    files: Sequence[str],
    ids: Sequence[str],
    texts: Sequence[str],
    options: Any,
    as_json: bool,
) -> None:
    stored = [id_or_typed(shapes, each) for each in ids]
    with progress_bar("Searching", len(files) + len(ids) + len(texts)) as bar:
        answers = shapes.search_batch(files, ids=stored, texts=texts, progress=bar.count, **options)
    results = list(zip((*files, *ids, *texts), answers, strict=True))
    if as_json:
        print_json({"results": [{"query": query, **vars(result)} for query, result in results]})
    for query, result in [] if as_json else results:
        click.echo(f"\n{clean(query)}")
        if result.error:
            click.echo(f"error: {clean(as_typed(result.error))}", err=True)
        else:
            print_hits(result.hits)
    if any(result.error for _, result in results):
        raise SystemExit(EXIT_SOME_FAILED)


def print_hits(hits: Sequence[Hit]) -> None:
    if not hits:
        click.echo("No shapes found.")
    elif hits[0].similarity is None:
        _print_looks(hits)
        return
    elif hits[0].holes:
        _print_by_holes(hits)
        return
    elif hits[0].coverage is not None:
        _print_placed(hits)
        return
    verified = ("verdict", "deviation") if hits and hits[0].verdict else ()
    print_table(
        ("#", "id", "similarity", "size", "hand", *verified, "metadata"),
        (
            (
                rank,
                hit.label,
                f"{hit.similarity:.3f}",
                f"{rounded(hit.size_ratio or 0, 3)}×",
                "mirrored" if hit.mirrored else "",
                *(_verified(hit) if verified else ()),
                compact(hit.metadata),
            )
            for rank, hit in enumerate(hits, 1)
        ),
    )
    _explain_order(hits, "The order weighs more than similarity: --json shows each hit's score.")


def _verified(hit: Hit) -> tuple[str, str]:
    verdict = with_liberties(hit.verdict, hit.scale or 1, bool(hit.mirrored))
    return verdict, rounded(hit.max_deviation or 0, 2)


def _explain_order(hits: Sequence[Hit], explanation: str) -> None:
    """Says it only where the figures, as they are printed, look out of order."""
    figures = [round(hit.similarity or 0, 3) for hit in hits]
    if figures != sorted(figures, reverse=True):
        click.echo(explanation, err=True)


def _print_looks(hits: Sequence[Hit]) -> None:
    if waiting := hits[0].waiting:
        click.echo(
            as_typed(
                f"Shapes left out, since the network has not seen them yet: {waiting:,}. "
                "`meshdex jobs` shows its progress, and `meshdex reindex` takes up what is left."
            )
        )
    elif all(hit.weak for hit in hits):
        click.echo("Nothing in this collection fits these words well. These come nearest.")
    rows = ((rank, hit.label, compact(hit.metadata)) for rank, hit in enumerate(hits, 1))
    print_table(("#", "id", "metadata"), rows)


def _print_by_holes(hits: Sequence[Hit]) -> None:
    rows = [
        (
            rank,
            hit.label,
            len(hit.holes),
            "found" if hit.found else "",
            ", ".join(dict.fromkeys(rounded(each.diameter, 4) for each in hit.holes)),
            ",".join(map(str, sorted(each.hole for each in hit.holes))),
            compact(hit.metadata),
        )
        for rank, hit in enumerate(hits, 1)
    ]
    print_table(("#", "id", "matched", "", "diameters", "its holes", "metadata"), rows)
    if not all(hit.found for hit in hits):
        click.echo("Those that are not marked as found have only some of the holes.")


def _print_placed(hits: Sequence[Hit]) -> None:
    related = ("the query",) if any(hit.relation for hit in hits) else ()
    rows = [
        (
            rank,
            hit.label,
            f"{hit.similarity:.3f}",
            "found" if hit.found else "plain" if hit.plain else "",
            *(_RELATIONS.get(hit.relation, "") for _ in related),
            f"{rounded(hit.size_ratio or 0, 4)}×" + " mirrored" * bool(hit.mirrored),
            compact(hit.metadata),
        )
        for rank, hit in enumerate(hits, 1)
    ]
    print_table(("#", "id", "coverage", "", *related, "scale", "metadata"), rows)
    _explain_order(hits, "A closer fit, or one at the real size, can rank above more coverage.")
    if count := sum(bool(hit.found) for hit in hits):
        click.echo(f"Found: {count} of these shapes.")
    elif any(hit.plain for hit in hits):
        click.echo("Too plain to tell: what fits here would be found on many shapes.")
    else:
        click.echo("Not in this collection, as far as it was searched. These come nearest.")


def hits_picture(
    shapes: Collection,
    file: str | Path | None,
    shape_id: str | None,
    hits: Sequence[Hit],
    text: str | None = None,
    box: Sequence[float] = (),
) -> bytes:
    from meshdex_shapes.rendering.pictures import contact_sheet

    tiles = [(_query_tile(shapes, file, shape_id, text, box), shape_id or Path(file or "").name)]
    tiles += [
        (shapes.thumbnail(hit.id, collection=hit.collection), _caption(hit))
        for hit in hits[:_PICTURED_HITS]
    ]
    return contact_sheet(tiles)


def _caption(hit: Hit) -> str:
    if hit.holes:
        return f"{hit.label}\n{len(hit.holes)} holes"
    return hit.label if hit.similarity is None else f"{hit.label}\n{hit.similarity:.3f}"


def _query_tile(
    shapes: Collection,
    file: str | Path | None,
    shape_id: str | None,
    text: str | None,
    box: Sequence[float],
) -> bytes:
    from meshdex_shapes.pictures.reading import read_picture
    from meshdex_shapes.rendering.pictures import picture_tile, words_tile

    if text:
        return words_tile(text)
    if file and is_picture(str(file)):
        return picture_tile(read_picture(str(file), load_picture(file), box))
    return shapes.thumbnail(shape_id, model=file)


def parse_fraction(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"{text!r} is no fraction: write 10% or 0.1") from None
    if value >= 1 and not text.endswith("%"):
        raise InputError(f"is {text} a percentage? Write {text}%, or {100 * value:g}%")
    return value / 100 if text.endswith("%") else value
