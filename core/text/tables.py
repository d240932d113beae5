"""What parsers write into a table's rows, beyond its cells."""

AS_ABOVE = "(as above)"
"""Stands for a figure that is merged over several rows, in all but the first."""
SECTION = "Section"
"""The column that holds the name of the row that a group of rows stands under."""
