"""Recall by meaning: a sentence model, the vectors it makes, and a way to query them without it."""
