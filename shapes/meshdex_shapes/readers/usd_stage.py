"""Opens a USD or USDZ file as a stage, without letting it reach any other file.

OpenUSD has many ways to turn a path into a file, so it is never shown a path from the upload. Each
layer is held in memory, and each path in it is replaced by the identifier of another such layer.
Afterwards the stage is asked which layers it used.
"""

import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pxr import Sdf, Tf, Usd

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.formats import suffix_of
from meshdex_shapes.readers.packing import BoundedZip
from meshdex_shapes.readers.text import as_utf8
from meshdex_shapes.readers.usd_paths import BINARY_MAGIC, LAYER_SUFFIXES, candidates

_MISSING = "meshdexMissingFile"  # a key of a prim's custom data


@contextmanager
def open_stage(content: bytes) -> Iterator[Usd.Stage]:
    layers = _Layers(content)
    stage = Usd.Stage.Open(layers.root)
    try:
        yield stage
    finally:  # last, since a stage can open layers for as long as it is read
        if not all(layer.anonymous for layer in stage.GetUsedLayers()):
            raise MeshError("refers to another file: export it flattened")


def missing_file(prim: Usd.Prim) -> str | None:
    """The path of a file from which the prim would get its content, and which is not at hand."""
    return prim.GetCustomDataByKey(_MISSING)


def refusal_for(path: str) -> MeshError:
    return MeshError(
        f"refers to another file, {path[:200]!r}, that is missing or lies outside its folder: "
        "add both together, or export it flattened"
    )


class _Layers:
    """The top layer of a file and those that it leads to, which refer only to each other."""

    def __init__(self, content: bytes) -> None:
        self._contents: dict[str, bytes] = {}
        self._tops: dict[str, str] = {}  # the path of each inner package's top layer
        self._budget = limits.ExpansionBudget(len(content))
        self._opened: dict[str, Sdf.Layer] = {}
        self._waiting: list[str] = []
        self._stand_ins = Sdf.Layer.CreateAnonymous()
        self._stand_in_paths: dict[str, Sdf.Path] = {}
        if content.startswith(b"PK"):
            self.root = self._open(self._unpack(content, "", 0))
        else:
            self._contents[""] = content
            self.root = self._open("")
        while self._waiting:
            self._redirect(self._waiting.pop())

    def _unpack(self, package: bytes, folder: str, depth: int) -> str:
        """Take in a package's layers, and return the path of the first. Textures stay packed."""
        limits.check_count(depth, limits.MAX_NESTING, "levels of nesting")
        archive, paths = BoundedZip(package, self._budget), []
        for entry in archive.entries:
            path = folder + posixpath.normpath(entry.filename.replace("\\", "/"))
            if suffix_of(path) in LAYER_SUFFIXES:
                self._contents[path] = archive.read(entry)
                paths.append(path)
            elif suffix_of(path) == ".usdz":
                self._tops[path] = self._unpack(archive.read(entry), f"{path}/", depth + 1)
                paths.append(self._tops[path])
        if not paths:
            raise MeshError("is not a USDZ file: it holds no USD layer")
        return paths[0]

    def _open(self, path: str) -> Sdf.Layer:
        if path not in self._opened:
            limits.check_count(len(self._opened), limits.MAX_SIDE_FILES, "layers")
            self._opened[path] = _parse(self._contents[path])
            self._waiting.append(path)
        return self._opened[path]

    def _identifier(self, asset: str, referrer: str) -> str | None:
        paths = (self._tops.get(path, path) for path in candidates(asset, referrer))
        return next((self._open(path).identifier for path in paths if path in self._contents), None)

    def _redirect(self, referrer: str) -> None:
        layer, sublayers = self._opened[referrer], []
        for asset in layer.subLayerPaths:
            if identifier := self._identifier(asset, referrer):
                sublayers.append(identifier)
            elif asset and suffix_of(asset) != ".mtlx":
                raise refusal_for(asset)
        layer.subLayerPaths = list(dict.fromkeys(sublayers))

        paths: list[Sdf.Path] = []
        layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
        for prim in filter(None, map(layer.GetPrimAtPath, paths)):
            for arcs in (prim.referenceList, prim.payloadList):
                arcs.ModifyItemEdits(partial(self._redirect_arc, referrer))
            if prim.HasInfo("clips"):
                raise MeshError("refers to value clips in other files: export it flattened")

    def _redirect_arc[Arc: (Sdf.Reference, Sdf.Payload)](self, referrer: str, arc: Arc) -> Arc:
        """An arc to a missing file gets a prim that says so, since the shape may not need it."""
        if not (asset := arc.assetPath):
            return arc
        if identifier := self._identifier(asset, referrer):
            return type(arc)(identifier, arc.primPath, arc.layerOffset)
        if asset not in self._stand_in_paths:
            name = f"missing{len(self._stand_in_paths)}"
            stand_in = Sdf.PrimSpec(self._stand_ins, name, Sdf.SpecifierDef)
            stand_in.customData[_MISSING] = asset
            self._stand_in_paths[asset] = stand_in.path
        return type(arc)(self._stand_ins.identifier, self._stand_in_paths[asset])


def _parse(content: bytes) -> Sdf.Layer:
    """A layer in memory, with just the specs that a walk from its root finds."""
    if not content.startswith(BINARY_MAGIC):
        text = as_utf8(content).decode(errors="replace").encode()  # names may be in a code page
        lines = text.strip(b"\0\x1a \t\r\n").splitlines()
        if not lines or not lines[0].startswith(b"#usda"):
            raise MeshError("is not a USD file: it starts with neither #usda nor PXR-USDC")
        content = b"\n".join([b" ".join(lines[0].split()), *lines[1:], b""])
    # Otherwise binary layers keep their files open, and Windows cannot delete those.
    Sdf.Layer.SetDetachedLayerRules(Sdf.Layer.DetachedLayerRules().IncludeAll())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "layer.usd")  # a binary layer is read only from a file
        path.write_bytes(content)
        layer, root = Sdf.Layer.CreateAnonymous(), Sdf.Path.absoluteRootPath
        try:
            if not (parsed := Sdf.Layer.OpenAsAnonymous(str(path))):
                raise MeshError("is cut short (truncated) or damaged: OpenUSD cannot open it")
            Sdf.CopySpec(parsed, root, layer, root)
        except Tf.ErrorException as error:
            cause = error.args[0].commentary.strip().splitlines()[0].replace(folder, "")[:200]
            raise MeshError(f"is cut short (truncated) or damaged ({cause})") from error
    return layer
