"""Whether the sources answer a question, and whether they bear out an answer."""
