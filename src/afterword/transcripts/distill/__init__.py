"""Turn past sessions into notes, by asking the user's own client. docs/distill.md describes it."""
