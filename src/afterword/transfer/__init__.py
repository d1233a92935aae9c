"""Memory in files: ours as JSON Lines, and that of other tools."""
