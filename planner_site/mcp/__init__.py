"""The MCP server. Only `http` may be imported at start-up: the rest loads the slow `mcp` package."""
