"""What an agent's reply achieved or found out."""
