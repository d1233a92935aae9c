"""Whether an agent follows, in later tasks, what its user taught in passing. See docs/figures.md."""
