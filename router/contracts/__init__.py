"""What the stages of a query exchange, and the interfaces in `stages.py` that they fulfil."""
