"""Suites, metrics, reports, and the training of the shipped weights."""
