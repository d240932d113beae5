"""Suites, as they are stored."""
