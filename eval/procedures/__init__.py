"""Drafts flows, from approved runs or from a written procedure, and writes flows as skills."""
