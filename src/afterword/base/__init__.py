"""Plumbing that knows nothing of memories: typing, hashes, files, folders and processes."""
