"""Matching a tool call against the files, commands and errors of notes, on this machine."""
