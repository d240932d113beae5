"""Rebuilds the weights in `router/weights`. See docs/training.md."""
