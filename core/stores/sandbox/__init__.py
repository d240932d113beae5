"""Runs SQL that a model wrote, apart from every store."""
