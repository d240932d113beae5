"""The read path: probe, classify, retrieve, synthesize, verify."""
