"""Decides which candidate mentions name things, and of which type."""
