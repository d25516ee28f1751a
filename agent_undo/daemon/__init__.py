"""The MCP server, the recorder that stays in it, and the answer to a hook with or without them."""
