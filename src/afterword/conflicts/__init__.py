"""Whether two notes state one fact."""
