"""The clients' past sessions: search them, and distil them into notes."""
