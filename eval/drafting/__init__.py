"""`trivium eval generate`: a suite drafted from a collection by an LLM."""
