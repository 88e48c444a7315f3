"""The command line. Each command parses, calls the one engine, and formats."""

import gc
import os
import sys

import click

from meshdex.cli import (
    access,
    adding,
    assemblies,
    assistants,
    comparing,
    demo,
    duplicates,
    evaluating,
    exporting,
    families,
    features,
    finding,
    jobs,
    kept,
    operating,
    searching,
    shapes,
    windows,
)
from meshdex.cli.common import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="meshdex")
def main() -> None:
    """Search for 3D models by shape.

    \b
    meshdex add models/
    meshdex search query.stl
    """


for command in (
    demo.demo,
    adding.add,
    searching.search,
    finding.find,
    features.features,
    comparing.compare,
    duplicates.duplicates,
    duplicates.tidy,
    assemblies.parts,
    families.families,
    families.suggest,
    shapes.list_shapes,
    shapes.get,
    exporting.export,
    shapes.update,
    shapes.remove,
    kept.removed,
    kept.versions,
    kept.revert,
    kept.purge,
    shapes.status,
    shapes.drop,
    jobs.jobs,
    evaluating.evaluate,
    evaluating.evaluations,
    evaluating.unschedule,
    operating.serve,
    access.keys,
    access.limits,
    access.history,
    assistants.mcp,
    operating.worker,
    operating.beat,
    operating.warm_up,
    operating.backup,
    operating.restore,
    adding.reindex,
):
    main.add_command(command)


def run() -> None:
    """The program's entry. Most objects are those of imported libraries, and live to the end:
    looking through them for cycles, at the start and on the way out, is a tenth of a search."""
    gc.set_threshold(50_000)
    # An idle BLAS thread spins for 2 ** this many cycles, on a core that a parser needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    arguments = sys.argv[1:]
    if sys.platform == "win32":
        windows.write_utf8()
        arguments = windows.expand_paths(arguments)
    try:
        main(arguments)
    finally:
        gc.freeze()
