"""The Model Context Protocol: one set of tools, served over stdio and over HTTP."""
