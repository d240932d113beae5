"""Turns the config into objects. `components.py` lists the implementations of each stage."""
