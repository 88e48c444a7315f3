"""How well features are recognised: against STEP's own faces, and on generated parts.

Every part is turned at random and saved as a binary STL file first.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import igl
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from benchmarks import surfaces_truth
from benchmarks.features_modellers import MODELLERS
from benchmarks.features_parts import PARTS, Known, Part
from benchmarks.features_truth import FOUND_WITHIN, Bore, round_holes
from benchmarks.workspace import load, mesh_files
from meshdex_shapes.features.finding import feature_table, find_features
from meshdex_shapes.features.table import FeatureTable
from meshdex_shapes.features.values import ROUND, Features, Hole, Shaft
from meshdex_shapes.geometry.writing import stl_bytes
from meshdex_shapes.kernels.vec3 import affine, transform_points
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers import read_model

DEGREES_WITHIN = 0.5
PROBES = 8


def random_motion(mesh: Mesh, rng: Generator) -> np.ndarray:
    size = np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    return affine(Rotation.random(rng=rng).as_matrix(), rng.normal(size=3) * size / 2)


def saved(mesh: Mesh, motion: np.ndarray, is_text: bool = False) -> Mesh:
    """As read from an STL file. Text has six significant digits, as OpenSCAD's long had."""
    vertices = transform_points(motion, mesh.vertices)
    if is_text:
        vertices = np.char.mod("%g", vertices).astype(float)
    return read_model("part.stl", stl_bytes(Mesh(vertices, mesh.faces)))


def against_step(part: surfaces_truth.Part, rng: Generator) -> tuple[int, list[Bore], list[Hole]]:
    """The number of a part's true holes, those that are missed, and the false ones."""
    motion = random_motion(part.mesh, rng)
    holes = [hole for hole in find_features(saved(part.mesh, motion)).holes if hole.kind == ROUND]
    moved = Mesh(transform_points(motion, part.faces.mesh.vertices), part.faces.mesh.faces)
    patches = part.faces.patches.copy()
    patches["origin"] = transform_points(motion, patches["origin"])
    patches["axis"] = patches["axis"] @ motion[:3, :3].T
    bores, missed = round_holes(replace(part.faces, patches=patches, mesh=moved)), []
    for bore in bores:
        if match := next(filter(bore.is_found_as, holes), None):
            holes.remove(match)
        else:
            missed.append(bore)
    return len(bores), missed, holes


def real(seed: int, verbose: bool) -> None:
    print("| Set | Parts | Left out | Holes | Found | False |\n|---|---:|---:|---:|---:|---:|")
    for name in surfaces_truth.SETS:
        rng, counts = np.random.default_rng(seed), Counter()
        for part in surfaces_truth.parts(name):
            counts.update(parts=not part.differs, left=part.differs)
            if not part.differs:
                total, missed, false = against_step(part, rng)
                counts.update(holes=total, found=total - len(missed), false=len(false))
                if verbose and (missed or false):
                    lists = ([round(each.diameter, 3) for each in kind] for kind in (missed, false))
                    print("{}: missed {}, false {}".format(part.name, *lists))
        cells = (counts[key] for key in ("parts", "left", "holes", "found", "false"))
        print(f"| {name} | {' | '.join(map(str, cells))} |")


def generated_part(name: str, modeller: str, sides: int, rng: Generator) -> tuple[Mesh, Part]:
    """Half of the parts are mirrored, half are inside out, and a quarter have few digits."""
    make = MODELLERS[modeller](sides)
    part = PARTS[name](make, rng)
    mesh = make.mesh(part.solid)
    hand, winding = rng.choice([1, -1], 2)
    motion = random_motion(mesh, rng) @ np.diag([hand, 1, 1, 1])
    mesh = Mesh(mesh.vertices, rng.permutation(mesh.faces)[:, ::winding])
    known = [each.moved(motion) for each in part.known]
    return saved(mesh, motion, rng.random() < 0.25), replace(part, known=known)


def faults(part: Part, features: Features) -> Iterator[str]:
    """Each way in which the features are not exactly those that the part was given."""
    others = [*features.holes, *features.shafts]
    for known in part.known:
        if match := next((each for each in others if _is_in_place(known, each)), None):
            others.remove(match)
            for name, value in known.facts.items():
                if not _is_close(getattr(match, name), value, name.endswith("angle")):
                    yield f"{name} should be {value} in {match}"
        else:
            yield f"missed {known}"
    yield from (f"invented {each}" for each in others)
    found = [(each.kind, len(each.holes), each.spacing) for each in features.patterns]
    if len(found) != len(part.patterns) or not all(
        first[:2] == second[:2] and np.allclose(first[2], second[2], 0, FOUND_WITHIN)
        for first, second in zip(found, part.patterns, strict=True)
    ):
        yield f"the patterns should be {part.patterns}, not {found}"


def _is_close(found: object, wanted: object, is_angle: bool) -> bool:
    if isinstance(wanted, float) and isinstance(found, float):
        return abs(found - wanted) <= (DEGREES_WITHIN if is_angle else FOUND_WITHIN)
    return found == wanted


def _is_in_place(known: Known, found: Hole | Shaft) -> bool:
    """Whether diameter and both ends agree."""
    length = found.length if isinstance(found, Shaft) else found.depth
    ends = np.array(found.position) + np.outer((0, length), found.axis)
    errors = [np.linalg.norm(ends[::way] - known.ends, axis=1).max() for way in (1, -1)]
    return (
        known.is_shaft == isinstance(found, Shaft)
        and abs(known.diameter - found.diameter) <= FOUND_WITHIN
        and (errors[0] if known.has_direction else min(errors)) <= FOUND_WITHIN + known.sag
    )


def generated(seed: int, rounds: int, verbose: bool) -> None:
    """A part is right if all of its features and patterns are, and it has no others."""
    print(f"| Right, of {rounds} | {' | '.join(MODELLERS)} |\n|---|---:|---:|")
    for number, name in enumerate(PARTS):
        right = Counter()
        for modeller in MODELLERS:
            for turn in range(rounds):
                rng = np.random.default_rng([seed, number, turn])
                sides = round(8 * 16 ** rng.uniform())
                mesh, part = generated_part(name, modeller, sides, rng)
                fault = next(faults(part, find_features(mesh)), None)
                right[modeller] += fault is None
                if fault and verbose:
                    print(f"{name}, {modeller}, round {turn}, {sides} sides: {fault}")
        print(f"| {name} | {' | '.join(str(right[each]) for each in MODELLERS)} |")


def contents_of_holes(table: FeatureTable) -> list[str]:
    """What lies just inside each hole's wall, by libigl's winding number of the whole mesh."""
    surfaces, owners = table.surfaces, table.face_features
    vertices, faces = surfaces.mesh.vertices, surfaces.mesh.faces.astype(np.int64)
    corners = vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    faces = np.where((normals * surfaces.normals).sum(axis=1)[:, None] < 0, faces[:, ::-1], faces)
    probes = []
    for row, hole in enumerate(table.records[~table.records["is_shaft"]]):
        wall = np.flatnonzero((owners == row) & (abs(surfaces.normals @ hole["axis"]) < 0.2))
        wall = np.random.default_rng(0).choice(wall, PROBES)
        probes.append(corners[wall].mean(axis=1) + surfaces.normals[wall] * hole["diameter"] / 50)
    windings = igl.winding_number(vertices, faces, np.vstack(probes)).reshape(-1, PROBES)
    return [
        "inside out" if np.median(each) < -0.3 else "filled" if each.min() > 0.5 else "air"
        for each in windings
    ]


def princeton(verbose: bool) -> None:
    """A hole should hold air, or another body. A wall that is inside out is no hole at all."""
    paths, meshes, contents = mesh_files("psb-train"), 0, Counter()
    for path in paths:
        table = feature_table(load(path))
        if not table.records["is_shaft"].all():
            own = Counter(contents_of_holes(table))
            meshes, contents = meshes + 1, contents + own
            if verbose:
                print(path.stem, dict(own))
    print(f"{meshes} of {len(paths)} meshes have {contents.total()} holes: {dict(contents)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("real", "generated", "princeton"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=20, help="parts of each kind")
    parser.add_argument("--verbose", action="store_true", help="name each fault")
    given = parser.parse_args()
    if given.what == "real":
        real(given.seed, given.verbose)
    elif given.what == "generated":
        generated(given.seed, given.rounds, given.verbose)
    else:
        princeton(given.verbose)
