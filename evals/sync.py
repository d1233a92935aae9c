"""What a sync of one change costs as the store grows: `python -m evals.sync`."""

import argparse
import contextlib
import statistics
import subprocess
import tempfile
import time

from afterword.base.folders import Folders
from afterword.gateway import open_gateway
from afterword.memory.model import MAX_PAGE, Changes, Memory
from afterword.settings import Settings
from afterword.transfer.sync import exchange, setup
from afterword.transfer.sync.remotes import OWN_BRANCH, Remote


class Pair:
    """Two machines that have synced this many memories through a repository on disk."""

    def __init__(self, folder: str, size: int) -> None:
        self.remote, self.size = Remote(f"{folder}/remote.git", OWN_BRANCH), size
        subprocess.run(["git", "init", "--quiet", "--bare", self.remote.url], check=True)
        self.machines = [Settings(Folders(*[f"{folder}/{name}"] * 3)) for name in ("sender", "receiver")]
        with contextlib.closing(open_gateway(self.machines[0])) as gateway:
            for start in range(0, size, MAX_PAGE):
                numbers = range(start, min(size, start + MAX_PAGE))
                gateway.import_memories(
                    [
                        Memory(f"Shard {n} of the ledger lives in zone {n % 97}.", f"{n:016x}", "shop")
                        for n in numbers
                    ]
                )
        for machine in self.machines:
            setup.turn_on(machine, self.remote)
        self.first = self.sync()

    def change(self, number: int) -> None:
        with contextlib.closing(open_gateway(self.machines[0])) as gateway:
            gateway.edit(f"{number:016x}", Changes(topic="moved"))

    def sync(self) -> list[float]:
        """The seconds to send, and then to receive."""
        seconds = []
        for machine in self.machines:
            start = time.perf_counter()
            done = exchange.synchronise(machine, self.remote, may_ask=False)
            seconds.append(time.perf_counter() - start)
            assert done.sent + done.received in (1, self.size)
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pairs = [Pair(f"{folder}/{size}", size) for size in options.sizes]
        times: list[list[list[float]]] = [[] for _ in pairs]
        for run in range(options.runs):  # interleaved, so that all sizes meet the same load
            for pair, own in zip(pairs, times, strict=True):
                pair.change(run)
                own.append(pair.sync())
    medians = [[statistics.median(column) for column in zip(*own, strict=True)] for own in times]
    for pair, (send, receive) in zip(pairs, medians, strict=True):
        print(
            f"{pair.size:>7,}: one change is sent in {1000 * send:.0f} ms ({send / medians[0][0]:.2f}x) "
            f"and received in {1000 * receive:.0f} ms ({receive / medians[0][1]:.2f}x); "
            f"the first sync took {pair.first[0]:.1f} s and {pair.first[1]:.1f} s"
        )


if __name__ == "__main__":
    main()
