"""Text analysis shared by the write path and the read path."""
