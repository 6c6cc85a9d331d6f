"""An MCP server to call: on stdio, or with a port on streamable HTTP."""

import os
import sys

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import BaseModel

server = MCPServer("test", log_level="CRITICAL")
reads = ToolAnnotations(read_only_hint=True)


class Node(BaseModel):
    size: int
    children: list[Node] = []


@server.tool(annotations=reads)
def weigh(tree: Node) -> int:
    """Add up the sizes in a tree."""
    return tree.size + sum(map(weigh, tree.children))


@server.tool(annotations=reads)
def recall(query: str) -> str:
    return f"Notes on {query}: the warehouse is in Lyon."


@server.tool(annotations=reads)
def whoami() -> dict[str, object]:
    return {"pid": os.getpid(), "token": os.environ.get("TOKEN"), "home": os.environ.get("PLANNER_HOME")}


@server.tool(annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=True))
async def hang() -> None:
    await anyio.sleep_forever()


@server.tool(annotations=ToolAnnotations(destructive_hint=False))
def crash() -> None:
    os._exit(1)


@server.tool(name="out-of-stock")
def out_of_stock() -> None:
    raise ToolError("The shelf is empty.")


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
