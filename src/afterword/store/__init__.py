"""Databases behind the Store protocol: they fetch and write, and hold no policy."""
