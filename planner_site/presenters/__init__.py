"""Each thing as plain data, once, for the API, MCP and `--json`. The types are also the published schemas."""
