"""Large, made-up stores for the benchmarks: the recall set's memories among many that reuse its words."""

import json
import random
from itertools import accumulate
from pathlib import Path

RECALL_SET = Path(__file__).parent / "data" / "recall-dev.json"
KINDS = ("fact", "fact", "decision", "pattern", "reference", "constraint", "preference", *["episode"] * 5)


class Corpus:
    """Words are drawn by Zipf's law: the set's own, by frequency, then a long tail of invented names."""

    def __init__(self, seed=0):
        self.random = random.Random(seed)
        projects = [p for p in json.loads(RECALL_SET.read_text("utf-8"))["projects"] if p["lang"] == "en"]
        self.memories = [memory for project in projects for memory in project["memories"]]
        self.prompts = [p["text"] for project in projects for p in project["prompts"] if p["relevant"]]
        words = " ".join(memory["text"] for memory in self.memories).split()
        counts = dict.fromkeys(words, 0)
        for word in words:
            counts[word] += 1
        self.words = sorted(counts, key=lambda word: -counts[word]) + [self._name() for _ in range(30_000)]
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def text(self, length):
        return " ".join(self.random.choices(self.words, cum_weights=self.weights, k=length))

    def rows(self, count):
        for memory in self.memories[:count]:
            yield {key: memory[key] for key in ("text", "kind", "topic")}
        for _ in range(count - len(self.memories)):
            text = self.text(self.random.randint(12, 36))
            yield {"text": text, "kind": self.random.choice(KINDS), "topic": self.text(2)[:80]}

    def _name(self):
        return "".join(self.random.choice("bdfgklmnprstvz") + self.random.choice("aeiou") for _ in range(4))
