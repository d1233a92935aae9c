"""Measure recall on labelled projects, through the service that the hooks and `afterword search` use.

    python -m evals.recall [FILE] [--cues] [--pooled] [--pad N | --single] [--logs] [--semantic] ...

hit@5 is the share of answerable prompts with a relevant memory among the first five results of a search, and
kept the share for which one is injected. Silence is the share of the other prompts that inject nothing.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest import mock

from afterword.capture.prompt import is_trivial
from afterword.gateway import open_gateway
from afterword.gateway.protocol import Gateway
from afterword.memory import ranking
from afterword.memory.model import MAX_PAGE, Caller, Memory, RecallRequest
from afterword.settings import load_settings
from evals import recall_cases as cases
from evals.recall_cases import Case, Prompt

THRESHOLDS = [hundredths / 100 for hundredths in range(60, 101, 2)]
SILENCE_WANTED = 0.85


class Result(NamedTuple):
    prompt: Prompt
    hit: bool
    kept: bool
    injected: int


def load(gateway: Gateway, stores: list[Case]) -> None:
    for number, case in enumerate(stores):
        memories = [
            Memory(
                row["text"],
                project=f"eval/{number}",
                kind=row.get("kind", "fact"),
                topic=row.get("topic", ""),
                cues=tuple(row.get("cues", ())),
            )
            for row in case.memories
        ]
        for start in range(0, len(memories), MAX_PAGE):
            gateway.import_memories(memories[start : start + MAX_PAGE])


def ask(gateway: Gateway, stores: list[Case]) -> Iterator[Result]:
    for number, case in enumerate(stores):
        project = f"eval/{number}"
        texts = {row.get("id"): row["text"] for row in case.memories}
        for prompt in case.prompts:
            wanted = {texts.get(id) for id in prompt.relevant}
            found = gateway.search(project, prompt.text, 5)
            injected = (
                () if is_trivial(prompt.text) else gateway.recall(RecallRequest(prompt.text, project)).results
            )
            hit = any(memory.text in wanted for memory in found)
            yield Result(prompt, hit, any(result.summary in wanted for result in injected), len(injected))


def cross_validate(gateway: Gateway, stores: list[Case]) -> Iterator[Result]:
    """Each project's results at the lowest threshold that is silent enough on the other projects."""
    runs = []
    for threshold in THRESHOLDS:
        with mock.patch.object(ranking, "_THRESHOLD", threshold):
            runs.append(list(ask(gateway, stores)))
    for project in dict.fromkeys(result.prompt.project for result in runs[0]):
        silent = (
            run for run in runs if silence([r for r in run if r.prompt.project != project]) >= SILENCE_WANTED
        )
        yield from (result for result in next(silent, runs[-1]) if result.prompt.project == project)


def silence(results: list[Result]) -> float:
    return mean(not result.injected for result in results if not result.prompt.relevant)


def report(results: list[Result]) -> None:
    print(f"{'':5}{'prompts':>8}{'hit@5':>7}{'kept':>7}{'silence':>9}{'injected':>10}")
    for lang in ("all", *dict.fromkeys(result.prompt.lang for result in results)):
        chosen = [result for result in results if lang in ("all", result.prompt.lang)]
        answerable = [result[1:] for result in chosen if result.prompt.relevant]
        hit, kept, injected = map(mean, zip(*answerable, strict=True))
        print(f"{lang:5}{len(chosen):8}{hit:7.2f}{kept:7.2f}{silence(chosen):9.2f}{injected:10.1f}")


@contextmanager
def gateway_for(options: argparse.Namespace) -> Iterator[Gateway]:
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, AFTERWORD_HOME=home):
        settings = load_settings()._replace(gateway_url="")
        if options.served:
            from afterword.memory.service import MemoryService
            from afterword.server.arguments import open_database
            from afterword.store.semantic.served import open_meaning

            with closing(open_database(options.database, settings.folders)) as store:
                yield MemoryService(store, Caller(), "auto", open_meaning(store, options.model))
            return
        if options.semantic:
            from afterword.cli.settings import enable

            enable.main([options.model], standalone_mode=False)
        with closing(open_gateway(settings)) as gateway:
            yield gateway


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("file", nargs="?", type=Path, default=cases.DATA / "recall-dev.json")
    add("--cues", action="store_true", help="give the memories the cues in FILE's twin, NAME.cues.json")
    add("--pooled", action="store_true", help="every project in one store")
    add("--pad", type=int, metavar="N", help="fill each store to N memories")
    add("--single", action="store_true", help="stores of one memory")
    add("--logs", action="store_true", help="paste a long, unrelated log after each prompt")
    add("--semantic", action="store_true", help="by meaning too, as the embedded store does")
    add("--served", action="store_true", help="by meaning too, as a gateway does")
    add("--model", default="Xenova/all-MiniLM-L6-v2", help="a name or a folder")
    add("--database", default="", help="with --served, the URL of an empty PostgreSQL database")
    add("--cross-validate", action="store_true", help="choose each project's threshold on the others")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    stores = cases.projects(options.file, with_cues=options.cues)
    if options.logs:
        stores = cases.with_logs(stores)
    if options.pooled:
        stores = cases.pooled(stores)
    if options.pad:
        stores = cases.padded(stores, options.pad)
    if options.single:
        stores = cases.single(stores)
    with gateway_for(options) as gateway:
        load(gateway, stores)
        report(list((cross_validate if options.cross_validate else ask)(gateway, stores)))


if __name__ == "__main__":
    main()
