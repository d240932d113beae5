"""Files to documents: one parser for each format, and a process to run the risky ones in."""
