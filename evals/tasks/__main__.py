"""Measure whether later tasks follow what a user taught: with memory, with a crowded memory, and without."""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from evals.tasks import client, player
from evals.tasks.scenarios import SCENARIOS
from evals.tasks.world import CONDITIONS, FIRST, HERE, begin, fork, scores, worlds


def parse():
    parser = argparse.ArgumentParser(prog="python -m evals.tasks", description=__doc__)
    way = parser.add_mutually_exclusive_group(required=True)
    way.add_argument("--client", choices=client.NAMES, help="run everything with this real client")
    way.add_argument("--begin", action="store_true", help="prepare the first sessions for a player")
    way.add_argument("--fork", action="store_true", help="copy what they left, for three more players")
    way.add_argument("--play", choices=[FIRST, *CONDITIONS], help="take a player's steps from standard input")
    way.add_argument("--scores", action="store_true", help="print the table")
    parser.add_argument("run", nargs="?", type=Path, help="the run's folder; by default a new temporary one")
    parser.add_argument("--only", action="append", choices=SCENARIOS, help="this scenario; may be repeated")
    parser.add_argument("--model", help="the client's name for it")
    parser.add_argument("--env", action="append", default=[], metavar="NAME", help="pass on this variable")
    parser.add_argument(
        "--link",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="link it into the client's folder",
    )
    options = parser.parse_args()
    if options.client or options.begin:
        if options.run and options.run.exists() and any(options.run.iterdir()):
            parser.error(f"{options.run} is not empty")
    elif not (options.run and (options.run / (options.play or FIRST)).is_dir()):
        parser.error("name the folder of a run that has come this far")
    if options.fork and any((options.run / stage).exists() for stage in CONDITIONS):
        parser.error("this run has been forked")
    if options.client and not shutil.which(options.client):
        parser.error(f"{options.client} is not on PATH")
    if missing := [name for name in options.env if name not in os.environ]:
        parser.error(f"not set: {', '.join(missing)}")
    return options


def offer(run, stage):
    """Write the one program that a player needs, and print its path."""
    command = shlex.join([sys.executable, "-m", "evals.tasks", "--play", stage, str(run)])
    program = run / stage / "play"
    program.write_text(f"#!/bin/sh\ncd {shlex.quote(str(HERE.parent.parent))} && exec {command}\n")
    program.chmod(0o755)
    print(f"{CONDITIONS.get(stage, stage)}: {program}")


def main():
    options = parse()
    run = (options.run or Path(tempfile.mkdtemp(prefix="afterword-tasks-"))).resolve()
    if options.client:
        print(f"Working in {run}", file=sys.stderr)
        begin(run, options.only or SCENARIOS)
        for world in worlds(run, FIRST):
            client.drive(world, options)
        fork(run)
        for stage in CONDITIONS:
            for world in worlds(run, stage):
                client.drive(world, options)
        print(scores(run))
    elif options.begin:
        begin(run, options.only or SCENARIOS)
        offer(run, FIRST)
    elif options.fork:
        fork(run)
        for stage in CONDITIONS:
            offer(run, stage)
    elif options.play:
        steps = sys.stdin.read()
        shown = "\n".join(player.play(run, options.play, steps))
        with (run / options.play / "transcript.txt").open("a") as file:
            print(steps, shown, "", sep="\n", file=file)
        print(shown)
    else:
        print(scores(run))


if __name__ == "__main__":
    main()
