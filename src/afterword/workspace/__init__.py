"""The place of work: its project, its cited files, and what hooks remember between runs."""
