"""The sentence model. Importing this module loads numpy, so no hook that a user waits for may do so."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from afterword.errors import ConfigError
from afterword.store.semantic.bert import Bert, Floats
from afterword.store.semantic.models import TOKENIZER, weights_in
from afterword.text.clean import one_line, shorten

_MOST_TOKENS = 128
_BATCH_TOKENS = 2_048

Network = Callable[[NDArray[np.int64]], Floats]


class Encoder:
    """Safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        weights = weights_in(folder)
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
            self._network = _onnx(weights) if weights.suffix == ".onnx" else Bert(weights)
            self.embed(["a first run shows whether the files fit together"])
        except Exception as error:  # neither library has a base class for its errors
            cause = shorten(one_line(str(error)), 200).rstrip(".")
            raise ConfigError(
                f"{folder} does not hold a sentence model that can run: {cause}. Fetch the model again."
            ) from None
        #: Vectors can be compared only if the same model made them.
        self.identity = _digest(weights, folder / TOKENIZER)

    def embed(self, texts: Sequence[str]) -> Floats:
        """One vector of length 1 for each text."""
        vectors = self.pooled([self.token_ids(text) for text in texts])
        unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    def token_ids(self, text: str) -> list[int]:
        """With the marks that open and close a text."""
        readable = text.encode("utf-8", "ignore").decode()
        return self._tokenizer.encode(readable, padding=None, truncation=Truncation(_MOST_TOKENS)).ids

    def pooled(self, texts: Sequence[Sequence[int]]) -> Floats:
        """The mean of each text's token states. Texts of one length run together, with no padding."""
        rows: dict[int, Floats] = {}
        by_length = sorted(range(len(texts)), key=lambda place: len(texts[place]))
        for length, group in groupby(by_length, key=lambda place: len(texts[place])):
            places, size = list(group), _BATCH_TOKENS // length
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                states = self._network(np.array([texts[place] for place in batch], dtype=np.int64))
                rows.update(zip(batch, states.mean(axis=1), strict=True))
        return np.stack([rows[place] for place in range(len(texts))])


def _onnx(weights: Path) -> Network:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors come back as exceptions too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def run(ids: NDArray[np.int64]) -> Floats:
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: Floats = session.run(None, {entry.name: known[entry.name] for entry in session.get_inputs()})[
            0
        ]
        return states

    return run


def _digest(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
