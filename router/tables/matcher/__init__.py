"""The fast path: plans with no model, for questions in a table's own words."""
