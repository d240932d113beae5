"""A question's words and phrases, as the rules in `follow_ups` and `parts` both read them."""
