"""`meshdex demo`: the whole job, on generated shapes."""

import tempfile
import time
from pathlib import Path

import click

import meshdex
from meshdex.cli.common import OUTPUT_FILE, json_option
from meshdex.cli.operating import stop_signal
from meshdex.cli.output import print_json
from meshdex.cli.progress import progress_bar
from meshdex.cli.searching import hits_picture, print_hits
from meshdex.stopping import wait_for
from meshdex_index.settings import Settings

_BROKEN = "animal-000"  # the stored shape from which the piece is cut


@click.command()
@click.option("--count", type=click.IntRange(20), default=320, show_default=True, help="Shapes.")
@click.option("--picture", type=OUTPUT_FILE, help="Draw the first search to a PNG.")
@click.option("--web", is_flag=True, help="Then serve the web page until stopped.")
@json_option
def demo(count: int, picture: Path | None, web: bool, as_json: bool) -> None:
    """Generate shapes, index them, serve them, and search over gRPC. Nothing is kept."""
    from meshdex.server.lifecycle import ServeOptions, Server

    def say(text: str) -> None:
        click.echo(text, err=as_json)

    def search(question: str, file: Path, match: str = "", k: int = 10) -> list[meshdex.Hit]:
        say(f"\n{question}\n")
        with progress_bar("Searching"):
            hits = shapes.search(file, match=match, k=k)
        if not as_json:
            print_hits(hits)
        return hits

    with tempfile.TemporaryDirectory(prefix="meshdex-demo-") as scratch:
        folder = Path(scratch)
        manifest, query, piece = _write_shapes(folder, count)
        say(f"Generated {count} shapes.")
        options = ServeOptions(port=0, web_port=0 if web else None, compiles_first=web)
        with (
            Server(Settings(db=str(folder / "demo.meshdex")), options) as server,
            meshdex.connect(server.address, api_key="") as shapes,
        ):
            began = time.monotonic()
            with progress_bar("Adding") as bar:
                report = shapes.add(manifest, progress=bar.follow)
            say(f"Indexed {report.added} over gRPC in {time.monotonic() - began:.1f} s.")
            hits = search("A chair that is not among them, turned at random, looks like:", query)
            question = f"A third of {_BROKEN}.stl, cut off and turned at random, is a piece of:"
            wholes = search(question, piece, match="part", k=3)
            if as_json:
                print_json({"added": report.added, "hits": hits, "wholes": wholes})
            if picture:
                picture.write_bytes(hits_picture(shapes, query, None, hits))
            say("\nNow your own: `meshdex add FOLDER`, then `meshdex search FILE`.")
            if web:
                stopping = stop_signal()
                say(f"The page is at {server.web_url} until you press Ctrl-C.")
                wait_for(stopping)


def _write_shapes(folder: Path, count: int) -> tuple[Path, Path, Path]:
    """A manifest of STL files, a chair that is not among them, and a piece of one that is."""
    import numpy as np

    from meshdex_shapes.generate import generate_shapes
    from meshdex_shapes.geometry.perturb import random_motion
    from meshdex_shapes.geometry.writing import stl_bytes
    from meshdex_shapes.partial import damage

    manifest, query, piece = (folder / name for name in ("shapes.csv", "query.stl", "piece.stl"))
    rows = ["path,family"]
    for shape in generate_shapes(count):
        (folder / f"{shape.name}.stl").write_bytes(stl_bytes(shape.mesh))
        rows.append(f"{shape.name}.stl,{shape.family}")
        if shape.name == _BROKEN:
            piece.write_bytes(stl_bytes(damage.piece(shape.mesh, np.random.default_rng(0))))
    manifest.write_text("\n".join(rows))
    chair = next(shape.mesh for shape in generate_shapes(100, seed=1) if shape.family == "chair")
    query.write_bytes(stl_bytes(random_motion(chair, np.random.default_rng(0))))
    return manifest, query, piece
