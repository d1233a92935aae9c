"""Setting the clients up, and finding out why they do not work."""
