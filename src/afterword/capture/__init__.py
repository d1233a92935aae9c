"""What is worth keeping from a prompt or a reply. `doors` is the way in."""
