"""The embedded vector index: for each collection, a few files of arrays that never change.

A write adds a segment, and segments are merged as they pile up. A large one also gets an HNSW
graph, which another process builds. The rest are searched exactly, and need no thread.
"""
