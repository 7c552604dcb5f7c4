"""`--follow GLOB`. All but `source.py` is synchronous, so that a model test can drive it."""
