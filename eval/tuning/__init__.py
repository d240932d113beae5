"""Thresholds and a collection's own router, from an eval's records. No model is called."""
