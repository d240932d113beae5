"""Which of the passages that were found are read, and in what order."""
