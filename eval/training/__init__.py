"""Rebuilds the weights of the classifier and the path search. See docs/architecture.md."""
