"""One memory on several machines, through a git repository.

The repository holds one file for each memory. A machine merges the newest commit into its store, and then
pushes its own changes on top of that commit; git refuses the push if another machine was first. So history
is one line, git never merges, and no clock decides anything.
"""
