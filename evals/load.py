"""Load on real gateways and a real PostgreSQL, all on loopback: python -m evals.load

It needs the `dev` extra, and PostgreSQL's programs on PATH or in POSTGRES_BIN. It exits with 1 if a target
is missed. The memories are made up: words of the recall set and rare names, drawn by Zipf's law.
"""

import argparse
import contextlib
import itertools
import os
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from afterword.base.folders import Folders
from afterword.errors import BadReplyError, UnavailableError
from afterword.gateway.http import HttpGateway
from afterword.gateway.protocol import every
from afterword.memory.model import MAX_PAGE, Draft, Memory, RecallRequest, Selection
from afterword.settings import Settings
from evals.corpus import Corpus
from tests import postgres
from tests.sandbox import Sandbox
from tests.server.running import SHOP, Replica
from tests.store.stores import opened

CLIENTS = 8
MOST_GROWTH, MOST_TAIL = 3, 10
WRITERS, MOST_SLOWING = 50, 2


def connect(url, token):
    settings = Settings(Folders("", "", ""), url, auth_command=f"echo Bearer {token}")
    return HttpGateway(settings, None)


@contextlib.contextmanager
def team(cluster, box, replicas):
    """A new database, an admin's token for it, and replicas that start together."""
    with cluster.database() as database, contextlib.ExitStack() as stack:
        started = [stack.enter_context(Replica(box, "--database", database)) for _ in range(replicas)]
        yield (
            box.cli("token", "create", "load", "--role=admin", "--database", database).stdout.strip(),
            started,
        )


def made_up_notes(count):
    corpus = Corpus()
    return [corpus.text(corpus.random.randint(10, 25)) for _ in range(count)]


def prompts_for(notes, count):
    """Half are the recall set's own prompts; half ask for six words of a note, however old."""
    chance = random.Random(2)
    real = Corpus().prompts
    return [
        chance.choice(real) if number % 2 else "remind me: " + " ".join(chance.choice(notes).split()[:6])
        for number in range(count)
    ]


def fill(gateway, notes):
    for start in range(0, len(notes), MAX_PAGE):
        gateway.import_memories([Memory(text, project=SHOP) for text in notes[start : start + MAX_PAGE]])


def seconds_for(gateway, prompt):
    started = time.perf_counter()
    gateway.recall(RecallRequest(prompt, SHOP))
    return time.perf_counter() - started


def busy_client(url, token, prompts, start_at):
    gateway = connect(url, token)
    seconds_for(gateway, prompts[0])
    time.sleep(max(0, start_at - time.time()))
    return time.time(), [seconds_for(gateway, prompt) for prompt in prompts], time.time()


def crowd(urls, token, prompts):
    """The 95th percentile and the recalls a second, with each client in a process of its own."""
    start_at, shares = time.time() + 5, [prompts[n::CLIENTS] for n in range(CLIENTS)]
    with ProcessPoolExecutor(CLIENTS, get_context("spawn")) as pool:
        runs = pool.map(busy_client, itertools.cycle(urls), [token] * CLIENTS, shares, [start_at] * CLIENTS)
        starts, timings, ends = zip(*runs, strict=True)
    p95 = statistics.quantiles(itertools.chain(*timings), n=20)[-1]
    return p95, len(prompts) / (max(ends) - min(starts))


def recall_scales(cluster, box, size, recalls):
    notes = made_up_notes(size)
    prompts = prompts_for(notes[: size // 10], recalls)
    with team(cluster, box, 1) as (small_token, (small_replica,)), team(cluster, box, 2) as (token, replicas):
        small, large = connect(small_replica.url, small_token), connect(replicas[0].url, token)
        fill(small, notes[: size // 10])
        started = time.perf_counter()
        fill(large, notes)
        print(f"Import of {size:,} memories: {time.perf_counter() - started:.0f} s")
        # In turns, so that whatever else the machine does slows both alike.
        timings = [(seconds_for(small, prompt), seconds_for(large, prompt)) for prompt in prompts]
        few, many = map(statistics.median, zip(*timings, strict=True))
        print(
            f"Median recall: {few * 1000:.1f} ms at {size // 10:,}, {many * 1000:.1f} ms at {size:,}: "
            f"{many / few:.2f}× (target {MOST_GROWTH}×)"
        )
        met = many / few <= MOST_GROWTH
        for count in (1, 2):
            urls = [replica.url for replica in replicas[:count]]
            alone = connect(urls[-1], token)
            median = statistics.median(seconds_for(alone, prompt) for prompt in prompts)
            p95, rate = crowd(urls, token, prompts * 4)
            print(
                f"{CLIENTS} clients on {count} replica(s): {rate:.0f} recalls/s; p95 {p95 * 1000:.0f} ms, "
                f"{p95 / median:.1f}× one client's median of {median * 1000:.1f} ms (target {MOST_TAIL}×)"
            )
            met &= p95 / median <= MOST_TAIL
    return met


def stored_exactly_once(cluster, box, count):
    """Each proposal goes to both replicas at once. What the killed one cannot answer is not sent again."""
    texts = [f"Moved shard {number} to the new cluster." for number in range(count)]
    with team(cluster, box, 2) as (token, replicas):
        gateways = [connect(replica.url, token) for replica in replicas]

        def send(delivery):
            number, replica = divmod(delivery, 2)
            if delivery == count:
                replicas[0].process.kill()
            with contextlib.suppress(UnavailableError, BadReplyError):
                return texts[number], gateways[replica].propose(
                    Draft(texts[number], SHOP, "outcome"), str(number)
                ).id
            return None

        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            answers = list(filter(None, pool.map(send, range(2 * count))))
        rate = len(answers) / (time.perf_counter() - started)
        stored = [(memory.text, memory.id) for memory in every(gateways[1], Selection(SHOP))]
    lost, doubled = len(set(answers) - set(stored)), len(stored) - len(dict(stored))
    print(
        f"{count:,} proposals sent twice, one replica killed midway: {len(answers):,} answers ({rate:.0f}/s) "
        f"for {len(dict(answers)):,} proposals; {len(stored):,} stored, {lost} lost, {doubled} doubled"
    )
    return len(dict(answers)) == count and not lost and not doubled


def recall_under_writers(cluster, box, size, recalls):
    """Another connection holds a lock, and saves queue behind it. Idle and busy spells alternate."""
    notes = made_up_notes(size)
    prompts, texts = (
        prompts_for(notes, recalls),
        (f"Shard {number} is in use." for number in itertools.count()),
    )
    with (
        cluster.database() as database,
        Replica(box, "--database", database) as replica,
        opened(database) as other,
        ThreadPoolExecutor(WRITERS) as pool,
    ):
        token = box.cli("token", "create", "load", "--role=admin", "--database", database).stdout.strip()
        reader, writer = connect(replica.url, token), connect(replica.url, token)
        fill(reader, notes)
        met = True
        for name, places in (("their project", [SHOP]), ("the whole database", [])):
            idle, busy = [], []
            for start in range(0, recalls, 50):  # short spells, since a writer gives up after 20 seconds
                spell = prompts[start : start + 50]
                for prompt in spell:  # or the second pass alone would find the caches warm
                    seconds_for(reader, prompt)
                idle += [seconds_for(reader, prompt) for prompt in spell]
                with other.writing(*places):
                    saves = [pool.submit(writer.save, Draft(next(texts), SHOP)) for _ in range(WRITERS)]
                    time.sleep(1)  # until they have all arrived
                    busy += [seconds_for(reader, prompt) for prompt in spell]
                    assert not any(save.done() for save in saves), "a writer did not wait"
                assert all(save.result().created for save in saves)
            calm, loaded = (statistics.quantiles(timings, n=20)[-1] for timings in (idle, busy))
            print(
                f"Recall's p95 at {size:,}: {calm * 1000:.1f} ms idle, {loaded * 1000:.1f} ms while "
                f"{WRITERS} writers wait for {name}: {loaded / calm:.2f}× (target {MOST_SLOWING}×)"
            )
            met &= loaded / calm <= MOST_SLOWING
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proposals", type=int, default=2_000)
    parser.add_argument("--memories", type=int, default=100_000, help="compared with a tenth as many")
    parser.add_argument(
        "--recalls", type=int, default=400, help="for one client; a crowd sends 4 times as many"
    )
    parser.add_argument("--only", choices=("once", "scale", "writers"), help="run one scenario")
    sizes = parser.parse_args()
    programs = postgres.find_programs() or sys.exit(
        "No PostgreSQL: name its programs' folder in POSTGRES_BIN."
    )
    os.environ.pop("AMP_MEMORY_AUTH_HEADER", None)
    with tempfile.TemporaryDirectory() as folder, postgres.running(programs, durable=True) as cluster:
        box = Sandbox(Path(folder))
        scenarios = {
            "once": lambda: stored_exactly_once(cluster, box, sizes.proposals),
            "scale": lambda: recall_scales(cluster, box, sizes.memories, sizes.recalls),
            "writers": lambda: recall_under_writers(cluster, box, sizes.memories // 10, sizes.recalls),
        }
        met = [run() for name, run in scenarios.items() if sizes.only in (None, name)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
