"""Files to documents: one reader for each format, and a process to run the risky ones in."""
