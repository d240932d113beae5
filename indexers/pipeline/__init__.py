"""Takes documents through chunking and analysis into the catalog."""
