"""Measure `afterword sessions index`: memory, growth with size, and a re-run on unchanged files.

    python -m evals.sessions [--megabytes 1000] [--folder DIR]

The transcripts repeat records that the real clients wrote, with generated words. Ratios use CPU time,
which other work disturbs least. It exits with 1 if a target is missed.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.sandbox import BIN, Sandbox
from tests.transcripts.recorded import HARNESSES, Session

MOST_MEGABYTES = 150
MOST_GROWTH = 1.25  # of the time for each byte, from a quarter of the size to all of it
MOST_RERUN = 0.02


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


class Writer:
    """Sessions of 1 to several hundred turns, in which tool output and bookkeeping outweigh what was said."""

    def __init__(self, box: Sandbox) -> None:
        self.box = box
        self.random = random.Random(6)
        syllables = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
        self.words = ["".join(self.random.choices(syllables, k=2 + rank % 3)) for rank in range(60_000)]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self.log = self.prose(200_000)
        self.bytes = self.said = self.sessions = 0

    def prose(self, length: int) -> str:
        words = self.random.choices(self.words, cum_weights=self.weights, k=length)
        for place in range(11, length, 12):
            words[place] += "."
        for place in range(30, length, 60):
            words[place] = f"`src/{words[place]}_{self.random.randrange(10_000)}.py`"
        return " ".join(words)

    def grow_to(self, size: int) -> None:
        while self.bytes < size:
            session = Session(HARNESSES[self.sessions % 3], self.box.home, self.box.project)
            for _ in range(self.skewed(15)):
                prompt, reply = self.prose(self.skewed(25)), self.prose(self.skewed(170))
                start = self.random.randrange(len(self.log) // 2)
                session.turn(prompt, reply, output=self.log[start : start + self.skewed(5_000)])
                self.said += len(prompt) + len(reply)
            self.bytes += session.path.stat().st_size
            self.sessions += 1

    def skewed(self, median: int) -> int:
        return 1 + int(median * self.random.lognormvariate(0, 1))


def cost(box: Sandbox, *arguments: str) -> Cost:
    started = time.monotonic()
    command = [BIN / "afterword", "sessions", *arguments]
    with subprocess.Popen(command, cwd=box.project, env=box.env, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"afterword sessions {arguments[0]} failed")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss * 1024 / 1e6)


def measure(box: Sandbox, size: int) -> bool:
    writer = Writer(box)
    per_byte = []
    for part in (size // 4, size):
        writer.grow_to(part)
        box.cli("sessions", "delete", "--all")
        full = cost(box, "index")
        per_byte.append(full.cpu / writer.bytes)
        print(
            f"{writer.bytes / 1e6:,.0f} MB in {writer.sessions:,} sessions, "
            f"{writer.said / writer.bytes:.1%} of it said: "
            f"{full.cpu:.1f} s of CPU, {full.wall:.1f} s in all, {full.megabytes:.0f} MB of memory"
        )
    rerun = cost(box, "index")
    search = cost(box, "search", *writer.words[5::400][:3])
    growth, share = per_byte[1] / per_byte[0], rerun.cpu / full.cpu
    print(f"Time for each byte, all against a quarter: {growth:.2f} (target: under {MOST_GROWTH})")
    print(f"Re-run: {rerun.cpu:.2f} s of CPU, {share:.2%} of the first (target: under {MOST_RERUN:.0%})")
    index_bytes = (box.data / "sessions/index.db").stat().st_size
    print(f"Index: {index_bytes / 1e6:.0f} MB; a search: {search.cpu:.2f} s of CPU")
    return full.megabytes < MOST_MEGABYTES and growth < MOST_GROWTH and share < MOST_RERUN


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=1_000)
    parser.add_argument("--folder", help="where to put the transcripts for the time of the run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        return 0 if measure(Sandbox(Path(folder)), options.megabytes * 10**6) else 1


if __name__ == "__main__":
    sys.exit(main())
