"""The team gateway: the memory service behind HTTP, for callers with a token."""
