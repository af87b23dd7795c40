"""Real processes: the MCP client and server. All the async code is here."""
