"""The table of formats. It imports no parser, so that clients start quickly."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """One reader.

    Attributes:
        module: has `read(content: bytes) -> Scene`.
        version: raised whenever the reader's result for some file changes.
        extra: the optional dependency group that the reader needs.
        packings: "zip" and "gzip", if a file of this format may be packed so.
        is_brep: whether its surfaces are curved, and have to be tessellated, which is slow.
    """

    module: str
    version: int = 1
    extra: str | None = None
    packings: tuple[str, ...] = ()
    is_brep: bool = False


_GLTF = Format("meshdex_shapes.readers.gltf", version=3)
_STEP = Format(
    "meshdex_shapes.readers.step", version=5, extra="step", packings=("zip", "gzip"), is_brep=True
)
_IGES = Format("meshdex_shapes.readers.iges", version=2, extra="step", is_brep=True)
_BREP = Format("meshdex_shapes.readers.brep", extra="step", is_brep=True)
_VRML = Format("meshdex_shapes.readers.vrml", version=3, packings=("gzip",))
_X3D = Format("meshdex_shapes.readers.x3d", version=2, packings=("gzip",))
_USD = Format("meshdex_shapes.readers.usd", version=2, extra="usd", packings=("zip",))

FORMATS: dict[str, Format] = {
    ".stl": Format("meshdex_shapes.readers.stl"),
    ".obj": Format("meshdex_shapes.readers.obj"),
    ".off": Format("meshdex_shapes.readers.off"),
    ".ply": Format("meshdex_shapes.readers.ply"),
    ".gltf": _GLTF,
    ".glb": _GLTF,
    ".3mf": Format("meshdex_shapes.readers.three_mf", version=3, packings=("zip",)),
    ".dae": Format("meshdex_shapes.readers.collada", version=2),
    ".step": _STEP,
    ".stp": _STEP,
    ".stpz": _STEP,
    ".iges": _IGES,
    ".igs": _IGES,
    ".fcstd": Format(
        "meshdex_shapes.readers.freecad", extra="step", packings=("zip",), is_brep=True
    ),
    ".brep": _BREP,
    ".brp": _BREP,
    ".fbx": Format("meshdex_shapes.readers.fbx", version=2),
    ".wrl": _VRML,
    ".vrml": _VRML,
    ".wrz": _VRML,
    ".x3d": _X3D,
    ".x3dz": _X3D,
    ".amf": Format("meshdex_shapes.readers.amf", version=2, packings=("zip",)),
    ".3ds": Format("meshdex_shapes.readers.three_ds", version=2),
    ".usd": _USD,
    ".usda": _USD,
    ".usdc": _USD,
    ".usdz": _USD,
}

_EXPORTS = {
    "STEP or STL": ".sldprt .sldasm .ipt .iam .f3d .f3z .catpart .catproduct .prt .par "
    ".psm .x_t .x_b .sat .sab .jt .3dm .3dxml .dwg .dxf .123dx .shapr .scdoc",
    "glTF or OBJ": ".blend .max .c4d .ma .mb .lwo .ztl .abc .x3db .x3dv .ifc .rvt .drc",
    "COLLADA or STL": ".skp .kmz",
    "STL or 3MF": ".scad",
    "a meshed PLY or OBJ": ".e57 .las .laz .pcd .xyz .vtk .vtp",
}
UNSUPPORTED: dict[str, str] = {
    suffix: export for export, suffixes in _EXPORTS.items() for suffix in suffixes.split()
}


def suffix_of(name: str) -> str:
    """The lower-case suffix with its dot, or "" where there is none."""
    _, dot, suffix = name.rpartition("/")[2].rpartition(".")
    return dot + suffix.lower() if dot else ""


def reader_version(name: str) -> int:
    """The version of the reader for a file of this name, or 0 where there is none."""
    file_format = FORMATS.get(suffix_of(name))
    return file_format.version if file_format else 0


def is_brep(name: str) -> bool:
    """Whether a file of this name has to be tessellated."""
    file_format = FORMATS.get(suffix_of(name))
    return bool(file_format and file_format.is_brep)


def export_advice(suffix: str) -> str:
    """What to tell someone who brings a file with a suffix in `UNSUPPORTED`."""
    return f"{suffix} files are not supported: export as {UNSUPPORTED[suffix]}"
