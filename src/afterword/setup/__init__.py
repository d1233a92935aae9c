"""Put Afterword into the clients, offer the further steps, and examine the result."""
