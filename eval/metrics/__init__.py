"""The scores of one answer, and the statistics of many."""
