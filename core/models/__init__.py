"""Encoders and language models. Only this package knows their runtimes."""
