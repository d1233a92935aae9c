"""What a prompt asks of the memory, and the rules that it states."""
