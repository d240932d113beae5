"""Entities, communities, and the search for paths between passages."""
