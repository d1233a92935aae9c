"""The program that harnesses run on each event."""
