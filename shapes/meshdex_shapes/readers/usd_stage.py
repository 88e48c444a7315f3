"""Opens a USD or USDZ file as a stage, without letting it reach any other file."""

import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pxr import Sdf, Tf, Usd

from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.formats import suffix_of
from meshdex_shapes.readers.packing import BoundedZip
from meshdex_shapes.readers.text import as_utf8

_LAYERS = (".usd", ".usda", ".usdc")
_BINARY_MAGIC = b"PXR-USDC"


@contextmanager
def open_stage(content: bytes) -> Iterator[Usd.Stage]:
    """The layers are written to a folder of their own, and may refer only to each other."""
    files = _package(content) if content.startswith(b"PK") else {"model.usd": content}
    # Otherwise binary layers keep their files open, and Windows cannot delete those.
    Sdf.Layer.SetDetachedLayerRules(Sdf.Layer.DetachedLayerRules().IncludeAll())
    with tempfile.TemporaryDirectory() as folder:
        try:
            layers = [_open_layer(Path(folder, name), data) for name, data in files.items()]
            for name, layer in zip(files, layers, strict=True):
                _confine(layer, posixpath.dirname(name), set(files))
            stage = Usd.Stage.Open(layers[0])
        except Tf.ErrorException as error:
            cause = error.args[0].commentary.strip().splitlines()[0].replace(folder, "")[:200]
            raise MeshError(f"is cut short (truncated) or damaged ({cause})") from error
        yield stage


def _package(content: bytes) -> dict[str, bytes]:
    """The layers of a USDZ file by their paths, the root first. Textures stay packed."""
    archive, files = BoundedZip(content), {}
    for entry in archive.entries:
        name = posixpath.normpath(entry.filename.replace("\\", "/"))
        if suffix_of(name) in _LAYERS:
            if name.startswith(("/", "../")) or ":" in name:
                raise MeshError(f"is damaged: its layer {name[:200]!r} lies outside the package")
            files[name] = archive.read(entry)
    if not files:
        raise MeshError("is not a USDZ file: it holds no USD layer")
    return files


def _open_layer(path: Path, content: bytes) -> Sdf.Layer:
    if not content.startswith(_BINARY_MAGIC):
        lines = as_utf8(content).strip(b"\0\x1a \t\r\n").splitlines()
        if not lines or not lines[0].startswith(b"#usda"):
            raise MeshError("is not a USD file: it starts with neither #usda nor PXR-USDC")
        content = b"\n".join([b" ".join(lines[0].split()), *lines[1:], b""])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if not (layer := Sdf.Layer.FindOrOpen(str(path))):
        raise MeshError("is cut short (truncated) or damaged: OpenUSD cannot open it")
    return layer


def _confine(layer: Sdf.Layer, folder: str, names: set[str]) -> None:
    for asset in filter(None, layer.GetCompositionAssetDependencies()):
        if posixpath.normpath(posixpath.join(folder, asset)) in names:
            continue
        if suffix_of(asset) != ".mtlx":  # a material, which the shape does not need
            raise MeshError(f"refers to another file, {asset[:200]!r}: export it flattened")
        layer.UpdateCompositionAssetDependency(asset, "")

    def refuse_clips(path: Sdf.Path) -> None:
        is_prim = path.IsPrimPath() or path.IsPrimVariantSelectionPath()
        if is_prim and (prim := layer.GetPrimAtPath(path)) and prim.HasInfo("clips"):
            raise MeshError("refers to value clips in other files: export it flattened")

    layer.Traverse(Sdf.Path.absoluteRootPath, refuse_clips)
