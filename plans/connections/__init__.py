"""Using what admins register: databases, commands and MCP servers."""
