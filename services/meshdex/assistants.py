"""A collection as read-only tools of the Model Context Protocol. It needs the extra `mcp`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from meshdex.client.collection import Collection
from meshdex.client.inputs import model_or_id
from meshdex_shapes.errors import MeshdexError

_PICTURES, _PICTURE_PIXELS = 6, 256


class Tools:
    """Each public method is a tool, and its docstring is what the assistant reads."""

    def __init__(self, shapes: Collection) -> None:
        self._shapes = shapes

    def find(self, words: str = "", where: Sequence[str] = (), limit: int = 20) -> list[Any]:
        """List stored 3D models that have these words in their id, name or metadata.

        `where` holds filters, such as "material=pla", "shape.length=20..40" or "shape.hole=M3".
        Lengths are millimetres. The answer has pictures of the first few.
        """
        page = self._shapes.page(limit=limit, words=words, where=list(where))
        found = {"shapes": page.shapes, "has_more": bool(page.next)}
        return [_json(found), *self._pictures([shape.id for shape in page.shapes])]

    def search(
        self,
        model: str = "",
        text: str = "",
        match: str = "",
        where: Sequence[str] = (),
        k: int = 6,
    ) -> list[Any]:
        """Find stored 3D models by their shape, best first, with pictures of the first few.

        Give either `model`, which is the path of a file or the id of a stored model, or `text`,
        which says what the thing looks like. `match` is "whole" for like shapes, "part" for those
        of which the model is a piece, "contents" for those that lie in it, "any" for those of
        which it is an altered copy, a part or a holder, or "holes" for those with the same holes
        in the same places. `where` is as in `find`.
        """
        named = model_or_id(model) if model else None
        query = {"id": named.id} if named and named.id else {"query": model or None}
        hits = self._shapes.search(**query, text=text or None, match=match, where=list(where), k=k)
        return [_json(list(hits)), *self._pictures([hit.id for hit in hits])]

    def features(self, model: str) -> list[Any]:
        """Give the holes, shafts and hole patterns of a file's path or a stored model's id."""
        return [_json(self._shapes.features(model))]

    def compare(self, first: str, second: str) -> list[Any]:
        """Say whether two models are the same part, and show where they differ.

        Each is the path of a file or the id of a stored model.
        """
        picture = Image(data=self._shapes.comparison_picture(first, second))
        return [_json(self._shapes.compare(first, second)), picture]

    def _pictures(self, ids: Sequence[str]) -> list[Any]:
        """Each after its id."""
        drawn = ((each, self._shapes.thumbnail(each, _PICTURE_PIXELS)) for each in ids[:_PICTURES])
        return [part for each, picture in drawn for part in (each, Image(data=picture))]


def mcp_server(shapes: Collection) -> MCPServer:
    server, tools = MCPServer("meshdex"), Tools(shapes)
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (tools.find, tools.search, tools.features, tools.compare):
        server.add_tool(_with_causes(tool), annotations=reads, structured_output=False)
    return server


def _with_causes(tool: Callable[..., Any]) -> Callable[..., Any]:
    """The SDK tells the assistant the cause of a ToolError, and of no other."""

    @functools.wraps(tool)
    def call(**arguments: Any) -> Any:
        try:
            return tool(**arguments)
        except (MeshdexError, OSError) as error:
            raise ToolError(str(error)) from error

    return call


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
