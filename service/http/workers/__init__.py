"""`trivium serve --workers N`: one primary process, and N workers that share its socket.

A worker serves whole requests, and reads the catalog itself. The primary serves none. It keeps
what there can be only one of: the data folder's lock, the indexes, the local language model, the
counts behind the limits, and the background work.
"""
