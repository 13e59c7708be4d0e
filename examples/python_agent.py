"""Loads Usher's tools into an agent's own registry, next to a local `read_file`.

Needs `pip install mcp`, and a catalog with servers named `filesystem` and `fetch`:

    usher add filesystem -- npx -y @modelcontextprotocol/server-filesystem .
    usher add fetch -- uvx mcp-server-fetch
    python python_agent.py README.md https://example.com
"""

import argparse
import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import TextContent

Json = dict[str, Any]


@dataclass
class Tool:
    """What an agent framework keeps for each tool: the first two go to the model."""

    description: str
    schema: Json
    run: Callable[[Json], Awaitable[str]]


async def read_file(arguments: Json) -> str:
    return Path(arguments["path"]).read_text(encoding="utf-8")


async def call(usher: Client, name: str, arguments: Json) -> str:
    result = await usher.call_tool(name, arguments)
    return "\n".join(block.text for block in result.content if isinstance(block, TextContent))


async def main(command: str, path: Path, url: str) -> None:
    path_only = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
    registry = {"read_file": Tool("Read a local file.", path_only, read_file)}

    relay = StdioServerParameters(command=command, args=["serve", "--mode", "direct"], env=dict(os.environ))
    async with Client(relay) as usher:
        # Each name starts with its server's, so the filesystem server's `read_file` replaces nothing.
        for tool in (await usher.list_tools()).tools:
            registry[tool.name] = Tool(tool.description or "", tool.input_schema, partial(call, usher, tool.name))

        # A model would choose these calls. A server starts only when its first call arrives.
        file = {"path": str(path.resolve())}
        for name, arguments in [("read_file", file), ("filesystem_read_file", file), ("fetch_fetch", {"url": url})]:
            print(f"{name}: {await registry[name].run(arguments)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("path", type=Path)
    parser.add_argument("url")
    parser.add_argument("--usher", default="usher", help="the usher binary")
    options = parser.parse_args()
    asyncio.run(main(options.usher, options.path, options.url))
