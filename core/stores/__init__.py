"""The catalog and the indexes derived from it. Only this package knows SQL, Cypher or Qdrant."""
