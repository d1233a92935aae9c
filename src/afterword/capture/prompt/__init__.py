"""What a prompt asks of the memory."""
