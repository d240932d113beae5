"""Models that are reached through LiteLLM."""
