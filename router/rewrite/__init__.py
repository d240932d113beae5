"""A question put in other words by the `plan` role's model: to stand alone, split, or be found."""
