"""One memory on several machines, through a git repository.

The repository holds one file for each memory. A machine merges the files that have changed into its store,
then pushes its own changes on top; git refuses the push if another machine was first. Git only carries the
files: what is newer is told by their lineage, so doing any step again, or with any old file, undoes nothing.
"""
