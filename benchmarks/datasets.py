"""Finds and unpacks the public data sets that the benchmarks measure on."""

import os
import shutil
import tempfile
from pathlib import Path

ARCHIVES = Path(os.environ.get("MESHDEX_DATASETS", Path(__file__).parents[2] / "shared" / "data"))
UNPACKED = Path(tempfile.gettempdir()) / "meshdex-datasets"


def dataset(name: str) -> Path:
    """The folder of `psb-train`, `mcgill` or `thor-parts`, unpacked outside the repository."""
    archive = ARCHIVES / f"{name}.tar.xz"
    if not archive.exists():
        raise FileNotFoundError(f"{archive} is absent: set MESHDEX_DATASETS to its folder")
    if not (UNPACKED / name).exists():
        UNPACKED.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=UNPACKED) as scratch:
            shutil.unpack_archive(archive, scratch, filter="data")
            (Path(scratch) / name).rename(UNPACKED / name)
    return UNPACKED / name
