"""Turn recall by meaning on and off for the embedded store."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from afterword.base.files import locked, write_atomically
from afterword.errors import ConfigError, UnavailableError
from afterword.store.semantic import models
from afterword.store.semantic.index import Backlog
from afterword.store.semantic.index_sqlite import VectorFile
from afterword.store.semantic.local import CONTINUATION, MODEL, VECTORS
from afterword.store.sql import SqlStore

_TOKEN_BATCH = 512

#: Given a label and a total, shows progress and yields the function that advances it.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def enable(store: SqlStore, folder: Path, model: Path, progress: Progress) -> int:
    """Set up `folder` with the model and every active memory's vector. Returns how many there are.

    The folder is built aside and then moved into place, so an interruption changes nothing.
    """
    import numpy as np

    from afterword.store.semantic.encoder import Encoder, measure_baseline

    encoder = Encoder(model)
    vocabulary = _word_tokens(model)
    with _draft_of(folder) as draft:
        for file in models.files_in(model):
            write_atomically(str(draft / MODEL / file.name), file.read_bytes())
        index = VectorFile(str(draft / VECTORS))
        index.create()
        index.record(model=encoder.identity, background=measure_baseline(encoder))

        opening, closing = encoder.token_ids("")
        alone = [(opening, number, closing) for number in vocabulary.values()]
        batches = []
        with progress("Reading the model's vocabulary", len(alone)) as advance:
            for start in range(0, len(alone), _TOKEN_BATCH):
                batches.append(encoder.pooled(alone[start : start + _TOKEN_BATCH]))
                advance(len(batches[-1]))
        table = np.concatenate(batches)
        table -= table.mean(axis=0)  # what all tokens share says nothing about a prompt
        index.add_tokens(zip(vocabulary, map(bytes, table.astype("<f2")), strict=True))

        backlog = Backlog(store, index)
        with progress("Embedding memories", len(backlog.missing)) as advance:
            backlog.clear(lambda texts: encoder.embed(texts).tolist(), advance=advance)
        _remove(folder)
        draft.rename(folder)
    return len(backlog.missing)


def disable(folder: Path) -> bool:
    """Remove the model and the vectors. False if there were none."""
    if not folder.parent.exists():
        return False
    with _draft_of(folder):
        return _remove(folder)


@contextmanager
def _draft_of(folder: Path) -> Iterator[Path]:
    """A place to build in, which one process has at a time. What an earlier one left there is removed."""
    draft = folder.with_suffix(".new")
    busy = UnavailableError("`afterword semantic enable` is already running. Wait for it to end.")
    with locked(folder.with_suffix(".lock"), 0, busy):
        _remove(draft)
        try:
            yield draft
        finally:
            _remove(draft)


def _remove(folder: Path) -> bool:
    if not folder.exists():
        return False
    shutil.rmtree(folder)
    return True


def _word_tokens(model: Path) -> dict[str, int]:
    """The tokens that words are made of, with their ids."""
    tokenizer = json.loads((model / models.TOKENIZER).read_bytes())["model"]
    if tokenizer.get("continuing_subword_prefix") != CONTINUATION:
        raise ConfigError(
            f"The prompt hook needs a model with a WordPiece vocabulary, such as {models.DEFAULT}. "
            "Use this one with `afterword serve --semantic-model`."
        )
    letters = {token: token.removeprefix(CONTINUATION) for token in tokenizer["vocab"]}
    return {
        token: tokenizer["vocab"][token]
        for token, text in letters.items()
        if text.isalpha() and text.islower()
    }
