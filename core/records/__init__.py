"""The records that every other package exchanges."""
