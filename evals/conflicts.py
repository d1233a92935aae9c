"""Precision and recall of `replaces` and `contradicts`. Run: python evals/conflicts.py [--semantic]

The pairs are model-written and model-labelled. The rules were developed on conflicts-dev.txt;
conflicts-check.txt was written afterwards. Every pair within a project of recall-dev.json is compatible.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from afterword.conflicts.judge import contradicts, replaces

DATA = Path(__file__).parent / "data"
MODEL = "Xenova/all-MiniLM-L6-v2"


class Pair(NamedTuple):
    label: str
    old: str
    new: str
    same_topic: bool


def labelled_pairs(name: str) -> Iterator[Pair]:
    for line in (DATA / f"conflicts-{name}.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            label, old, new = line.split(" | ")
            yield Pair(label.rstrip("*"), old, new, label.endswith("*"))


def compatible_pairs() -> Iterator[Pair]:
    for project in json.loads((DATA / "recall-dev.json").read_text("utf-8"))["projects"]:
        for old, new in permutations(project["memories"], 2):
            yield Pair("fine", old["text"], new["text"], old["topic"] == new["topic"])


def verdict(pair: Pair, similarity: float | None = None) -> str:
    if replaces(pair.new, pair.old):
        return "replaces"
    is_conflict = contradicts(pair.new, pair.old, same_topic=pair.same_topic, similarity=similarity)
    return "conflict" if is_conflict else "fine"


def similarities(pairs: list[Pair]) -> list[float]:
    import numpy as np
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    encoder = tokenizer.compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    vectors = {}
    for text in {text for pair in pairs for text in (pair.old, pair.new)}:
        ids = np.array([encoder.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        vectors[text] = mean / np.linalg.norm(mean)
    return [float(vectors[pair.old] @ vectors[pair.new]) for pair in pairs]


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.2f} ({sum(outcomes)}/{len(outcomes)})" if outcomes else "-"


def report(name: str, pairs: list[Pair], *, semantic: bool, errors: bool) -> None:
    cosines = similarities(pairs) if semantic else [None] * len(pairs)
    judged = list(zip(pairs, map(verdict, pairs, cosines), strict=True))
    print(f"{name}: {len(pairs)} pairs")
    retired = share([pair.label == "replaces" for pair, said in judged if said == "replaces"])
    found = share([said == "replaces" for pair, said in judged if pair.label == "replaces"])
    print(f"  replaces     precision {retired}  recall {found}")
    # A missed replacement that is flagged as a contradiction is a true flag.
    flagged = share([pair.label != "fine" for pair, said in judged if said == "conflict"])
    found = share([said == "conflict" for pair, said in judged if pair.label == "conflict"])
    print(f"  contradicts  precision {flagged}  recall {found}")
    print(
        f"  compatible pairs disturbed: {share([said != 'fine' for p, said in judged if p.label == 'fine'])}"
    )
    for pair, said in judged:
        if errors and said != pair.label:
            print(f"    {pair.label} taken as {said}: {pair.old} | {pair.new}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semantic", action="store_true", help=f"pass the cosine from {MODEL}")
    parser.add_argument("--errors", action="store_true", help="list the pairs that were misjudged")
    options = vars(parser.parse_args())
    for name in ("dev", "check"):
        report(name, list(labelled_pairs(name)), **options)
    report("recall-dev", list(compatible_pairs()), **options)


if __name__ == "__main__":
    main()
