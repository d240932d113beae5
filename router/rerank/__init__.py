"""The rerankers, which choose and order the passages that are read."""
