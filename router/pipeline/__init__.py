"""Runs the stages in order, and alone records, times and streams. Start at `default.py`."""
