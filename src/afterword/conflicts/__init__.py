"""Whether one note retires or contradicts another."""
