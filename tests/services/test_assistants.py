"""`meshdex mcp`, through the SDK's own client."""

import asyncio
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from mcp import Client, StdioServerParameters

import meshdex
from tests.models import write_model
from tests.services.web.parts import HOLED_PLATE, PLATE, model


def test_an_assistant_finds_searches_and_compares_and_gets_pictures(tmp_path):
    with meshdex.open(tmp_path / "db") as shapes:
        shapes.add([model("plain.stl", PLATE), model("holed.stl", HOLED_PLATE)], units="mm")
    query = str(write_model(tmp_path / "query.stl", PLATE))
    arguments = ["-m", "meshdex", "mcp", "--db", str(tmp_path / "db")]
    program = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def converse():
        async with Client(program) as client:

            async def ask(tool, **given):
                first, *rest = (await client.call_tool(tool, given)).content
                return json.loads(first.text), [part.type for part in rest].count("image")

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["find", "search", "features", "compare"]
            assert all(tool.annotations.read_only_hint for tool in tools)
            found, pictures = await ask("find", words="HOLED")
            assert ([shape["id"] for shape in found["shapes"]], pictures) == (["holed.stl"], 1)
            hits, pictures = await ask("search", model=query)
            assert ([hit["id"] for hit in hits], pictures) == (["plain.stl", "holed.stl"], 2)
            comparison, pictures = await ask("compare", first=query, second="plain.stl")
            assert (comparison["verdict"], pictures) == ("identical file", 1)
            features, _ = await ask("features", model="holed.stl")
            assert [round(hole["diameter"], 2) for hole in features["holes"]] == [6]
            refusal = await client.call_tool("search", {"model": "absent"})
            assert refusal.is_error and "no shape 'absent'" in refusal.content[0].text

    with ThreadPoolExecutor(1) as thread:  # Playwright may hold this thread's event loop
        thread.submit(asyncio.run, converse()).result()
