"""Facts: from tables as they are indexed, and from prose by a model."""
