"""Flows: graphs of the query steps, written as data. Start at `runner.py`."""
