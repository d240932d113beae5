"""The use cases that the API, the CLI and the MCP server share."""
