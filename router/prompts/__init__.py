"""The prompt that an answer is written from. The verifier reads it too, to share its cache."""
