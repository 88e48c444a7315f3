"""Real meshes beside the faces of their STEP files, which tell what each surface truly is."""

import io
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from OCP.BRepAdaptor import BRepAdaptor_Surface
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.GeomAbs import GeomAbs_SurfaceType as SurfaceType
from OCP.STEPControl import STEPControl_Reader
from OCP.TopAbs import TopAbs_FACE, TopAbs_REVERSED
from OCP.TopExp import TopExp_Explorer
from OCP.TopoDS import TopoDS, TopoDS_Face, TopoDS_Shape
from scipy.spatial import KDTree
from trimesh.triangles import closest_point

from benchmarks.datasets import UNPACKED, dataset
from meshdex_shapes.geometry.topology import face_areas, merge_meshes
from meshdex_shapes.mesh import Mesh
from meshdex_shapes.readers import brep_document, brep_meshing, read_model, step, step_arcs
from meshdex_shapes.surfaces.patches import CONE, CYLINDER, FREE_FORM, PATCH, PLANE, SPHERE, TORUS

SETS = ("thor-parts", "part-library", "nist")
PROBES = 4000
# A mesh differs from its STEP file if their areas do, or if too many probes lie far from it.
AREA_TOLERANCE, FAR, FAR_SHARE = 0.02, 0.004, 0.005  # `FAR` is a share of the diagonal


@dataclass(frozen=True, eq=False)
class Faces:
    """A B-rep's faces: (f,) records of `PATCH`, their triangles, and each triangle's face.

    Origins are the file's own, and `sag` and `step` are not filled.
    """

    patches: NDArray[np.void]
    mesh: Mesh
    labels: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh as meshdex reads it, and the faces of its STEP file, in one frame.

    Attributes:
        probed_faces: (k,) the face of each of some points, spread over the faces by area.
        probed_triangles: (k,) the triangle of `mesh` that is nearest to each of those points.
        differs: whether the two files hold different shapes, or one shape turned different ways.
    """

    name: str
    mesh: Mesh
    faces: Faces
    probed_faces: NDArray[np.int32]
    probed_triangles: NDArray[np.int64]
    differs: bool


def parts(name: str, every: int = 1) -> Iterator[Part]:
    """The parts of one of `SETS`. Each is worked out once, and kept beside the unpacked data."""
    for mesh_path, step_path in _paths(name)[::every]:
        kept = UNPACKED / "faces" / step_path.relative_to(UNPACKED).with_suffix(".pickle")
        if not kept.exists():
            mesh = read_model(mesh_path.name, mesh_path.read_bytes())
            shape = read_shape(step_path)
            if shape.IsNull() or not TopExp_Explorer(shape, TopAbs_FACE).More():
                continue
            faces = faces_of(shape)
            part = probed(step_path.stem, mesh, faces)
            if part.differs:  # perhaps it was only moved for printing
                shift = faces.mesh.vertices.min(axis=0) - mesh.vertices.min(axis=0)
                part = probed(step_path.stem, Mesh(mesh.vertices + shift, mesh.faces), faces)
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(pickle.dumps(part))
        yield pickle.loads(kept.read_bytes())


def _paths(name: str) -> list[tuple[Path, Path]]:
    """Each mesh's file and its STEP file. The NIST parts are meshed by meshdex's own reader."""
    if name == "nist":
        return [(path, path) for path in sorted((dataset("revisions") / "nist").glob("*.stp"))]
    paths = sorted(dataset(name).rglob("*"))
    meshes = {_stem(path): path for path in paths if path.suffix.lower() == ".stl"}
    steps = [path for path in paths if path.suffix.lower() in (".step", ".stp")]
    return [(meshes[_stem(path)], path) for path in steps if _stem(path) in meshes]


def _stem(path: Path) -> tuple[str, ...]:
    return tuple(part for part in path.with_suffix("").parts if part not in ("step", "stl"))


def read_shape(path: Path) -> TopoDS_Shape:
    reader = STEPControl_Reader()
    with brep_document.silence_reports():
        text = step_arcs.mend_arcs(*step.checked_text(path.read_bytes()))
        reader.ReadStream("", io.BytesIO(text))
        reader.TransferRoots()
    return reader.OneShape()


def faces_of(shape: TopoDS_Shape, deflection: float = 0.02, angle: float = 0.2) -> Faces:
    """Mesh a B-rep to within `deflection` millimetres and `angle` radians, face by face."""
    BRepMesh_IncrementalMesh(shape, deflection, False, angle, False)
    patches, meshes = [], []
    explorer = TopExp_Explorer(shape, TopAbs_FACE)
    while explorer.More():
        face = TopoDS.Face(explorer.Current())
        if triangles := brep_meshing._triangles(face):
            meshes.append(Mesh(triangles.vertices, triangles.faces))
            patches.append(_patch_of(face))
            patches[-1]["area"] = face_areas(meshes[-1]).sum()
        explorer.Next()
    labels = np.repeat(np.arange(len(meshes), dtype=np.int32), [len(each.faces) for each in meshes])
    return Faces(np.array(patches, PATCH), merge_meshes(meshes), labels)


def _patch_of(face: TopoDS_Face) -> np.ndarray:
    surface, patch = BRepAdaptor_Surface(face), np.zeros((), PATCH)
    match surface.GetType():
        case SurfaceType.GeomAbs_Plane:
            patch["kind"], exact = PLANE, surface.Plane()
        case SurfaceType.GeomAbs_Cylinder:
            patch["kind"], exact = CYLINDER, surface.Cylinder()
            patch["radius"] = exact.Radius()
        case SurfaceType.GeomAbs_Cone:
            patch["kind"], exact = CONE, surface.Cone()
            patch["radius"], patch["half_angle"] = exact.RefRadius(), abs(exact.SemiAngle())
        case SurfaceType.GeomAbs_Sphere:
            patch["kind"], exact = SPHERE, surface.Sphere()
            patch["radius"] = exact.Radius()
        case SurfaceType.GeomAbs_Torus:
            patch["kind"], exact = TORUS, surface.Torus()
            patch["radius"], patch["tube_radius"] = exact.MajorRadius(), exact.MinorRadius()
        case _:
            patch["kind"] = FREE_FORM
            return patch
    frame = exact.Position()
    patch["origin"], patch["axis"] = frame.Location().Coord(), frame.Direction().Coord()
    is_reversed = (face.Orientation() == TopAbs_REVERSED) == frame.Direct()
    patch["is_concave"] = is_reversed and patch["kind"] != PLANE
    if (patch["kind"] == PLANE and is_reversed) or (
        patch["kind"] == CONE and exact.SemiAngle() < 0
    ):
        patch["axis"] *= -1
    return patch


def probed(name: str, mesh: Mesh, faces: Faces) -> Part:
    """Find the mesh's triangle under each of `PROBES` points of the faces."""
    rng = np.random.default_rng(0)
    true_triangles = _by_area(faces.mesh, PROBES, rng)
    probes = _points_on(faces.mesh, true_triangles, rng)
    # The nearest triangle is among those of the nearest of many points.
    owners = np.append(_by_area(mesh, 100_000, rng), np.arange(len(mesh.faces)))
    candidates = owners[KDTree(_points_on(mesh, owners, rng)).query(probes, 16)[1]]
    repeated = np.repeat(probes, candidates.shape[1], axis=0)
    with np.errstate(all="ignore"):
        nearest = closest_point(mesh.vertices[mesh.faces[candidates.ravel()]], repeated)
    distances = np.linalg.norm(nearest - repeated, axis=1).reshape(candidates.shape)
    distances = np.nan_to_num(distances, nan=np.inf)
    is_far = distances.min(axis=1) > FAR * np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    area_change = abs(face_areas(mesh).sum() / faces.patches["area"].sum() - 1)
    differs = bool(area_change > AREA_TOLERANCE or is_far.mean() > FAR_SHARE)
    triangles = candidates[np.arange(PROBES), distances.argmin(axis=1)]
    return Part(name, mesh, faces, faces.labels[true_triangles], triangles, differs)


def _by_area(mesh: Mesh, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    areas = face_areas(mesh)
    return rng.choice(len(areas), count, p=areas / areas.sum())


def _points_on(mesh: Mesh, triangles: NDArray[np.int64], rng: np.random.Generator) -> np.ndarray:
    weights = rng.dirichlet(np.ones(3), len(triangles))
    return np.einsum("kc,kcx->kx", weights, mesh.vertices[mesh.faces[triangles]])
