"""A many-sided question, split into questions that each stand alone."""
