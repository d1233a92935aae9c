"""The stores and prompts that `evals.recall` measures: the labelled projects, and harder settings of them."""

import ast
import json
import random
import sysconfig
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(__file__).parent / "data"
_LOG_LINES = (15, 40, 100)

Row = dict[str, Any]


class Prompt(NamedTuple):
    text: str
    relevant: list[str]
    project: str
    lang: str


class Case(NamedTuple):
    """One store, and the prompts to put to it."""

    memories: list[Row]
    prompts: list[Prompt]


def projects(path: Path, *, with_cues: bool = False) -> list[Case]:
    cues = json.loads(path.with_suffix(".cues.json").read_text(encoding="utf-8")) if with_cues else {}
    return [
        Case(
            [{"cues": cues.get(memory["id"], ()), **memory} for memory in project["memories"]],
            [Prompt(p["text"], p["relevant"], project["name"], project["lang"]) for p in project["prompts"]],
        )
        for project in json.loads(path.read_text(encoding="utf-8"))["projects"]
    ]


def pooled(cases: list[Case]) -> list[Case]:
    """Every project's memories in one store."""
    return [Case([m for case in cases for m in case.memories], [p for case in cases for p in case.prompts])]


def padded(cases: list[Case], size: int) -> list[Case]:
    """Each store filled to `size` with newer, unrelated notes in programmers' English."""
    filler = [{"text": text} for text in islice(_filler(), size)]
    return [case._replace(memories=(case.memories + filler)[:size]) for case in cases]


def single(cases: list[Case]) -> list[Case]:
    """A store of one memory for each prompt: a relevant one, or any one if there is none."""
    choose = random.Random(0).choice
    return [
        Case([choose([m for m in case.memories if m["id"] in prompt.relevant] or case.memories)], [prompt])
        for case in cases
        for prompt in case.prompts
    ]


def with_logs(cases: list[Case]) -> list[Case]:
    """Each prompt followed by 15 to 100 lines of the logs that were pasted in other projects."""
    chance = random.Random(0)

    def pasted(case: Case) -> Case:
        others = (prompt for other in cases if other is not case for prompt in other.prompts)
        lines = [line for prompt in others for line in prompt.text.splitlines()[1:]]
        logs = ("\n".join(chance.choices(lines, k=chance.choice(_LOG_LINES))) for _ in case.prompts)
        prompts = [p._replace(text=f"{p.text}\n{log}") for p, log in zip(case.prompts, logs, strict=True)]
        return case._replace(prompts=prompts)

    return [pasted(case) for case in cases]


def _filler() -> Iterator[str]:
    """Sentences from the docstrings of Python's own library, and when those run out, halves of two joined."""
    sentences = sorted({text for text in _docstring_sentences() if 8 <= len(text.split()) <= 40})
    chance = random.Random(0)
    chance.shuffle(sentences)
    yield from sentences
    while True:
        first, second = (text.split() for text in chance.sample(sentences, 2))
        yield " ".join(first[: len(first) // 2] + second[len(second) // 2 :])


def _docstring_sentences() -> Iterator[str]:
    library = Path(sysconfig.get_path("stdlib"))
    for path in library.rglob("*.py"):
        if not {"site-packages", "test", "tests"}.isdisjoint(path.relative_to(library).parts):
            continue
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)):
                yield from " ".join((ast.get_docstring(node) or "").split()).split(". ")
