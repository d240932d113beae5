"""Asks a suite's questions of the engine, and records the results."""
