"""The hybrid search that every query starts with, within its collection and filter."""
