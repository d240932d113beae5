"""The classifier: the probability that each route is the one that a question needs."""
