"""Cursor. Written from its documentation, and never run in it."""
