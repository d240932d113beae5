"""OpenAI's chat protocol: a conversation becomes a query, and its response a completion."""
