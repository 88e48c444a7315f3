"""Files for messy folders, and ways to tell what a folder and its collection hold."""

import io
import os
import tarfile
import zipfile

import numpy as np

from meshdex_shapes.geometry import perturb
from meshdex_shapes.geometry.writing import stl_bytes
from tests.shapes.known_solids import box, joined


def part(number):
    """Each number gives another shape, which differs from its mirror image."""
    length = 40 + 7 * number
    return joined(
        box(length, 10, 6, centre=(length / 2, 5, 3)),
        box(8, 25, 6, centre=(4, 23.5, 3)),
        box(6, 6, 14, centre=(length - 4, 4, 14)),
    )


def stl(number):
    return stl_bytes(part(number))


def turned(number):
    return stl_bytes(perturb.random_motion(part(number), np.random.default_rng(number)))


def three_mf(mesh, settings=None):
    """With `settings`, a slicer's project."""
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in mesh.vertices)
    triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in mesh.faces)
    model = (
        '<model unit="millimeter" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02">'
        f'<resources><object id="1"><mesh><vertices>{vertices}</vertices><triangles>{triangles}'
        '</triangles></mesh></object></resources><build><item objectid="1"/></build></model>'
    )
    extras = {"Metadata/Slic3r_PE.config": settings} if settings else {}
    return zipped({"3D/3dmodel.model": model, **extras})


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        os.utime(folder / name, (1.6e9, 1.6e9))
    return folder


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def files_in(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def state_of(folder, shapes):
    """All that an undo must bring back."""
    entries = {
        path: (path.is_symlink(), path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns))
        for path in folder.rglob("*")
    }
    return entries, {s.id: (s.source, s.sha256, s.metadata, s.given_units, s.parts) for s in shapes}


def is_in_step(folder, shapes):
    report = shapes.sync(folder, dry_run=True)
    return not (report.new or report.changed or report.removed or report.renamed or report.restored)
