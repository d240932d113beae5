"""Beam search for chains of passages that answer a question together."""
