"""The write path: files to documents, documents to passages, vectors and entities."""
