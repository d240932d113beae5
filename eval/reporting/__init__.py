"""From records to figures: rows, diagnoses, comparisons, and the page that shows them."""
