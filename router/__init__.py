"""The read path. `engine.py` admits a query, and `pipeline/` takes it through the stages."""
