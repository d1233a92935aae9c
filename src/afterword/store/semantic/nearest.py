"""The memories nearest to a vector. Standard library only: the prompt hook runs this."""

from collections.abc import Sequence

from afterword.store.semantic.index import VectorIndex, current_stamps, unpack
from afterword.store.semantic.vectors import Baseline, Vector, cosine
from afterword.store.sql import SqlStore


def closeness(
    store: SqlStore,
    index: VectorIndex,
    baseline: Baseline,
    spaces: Sequence[str],
    vector: Vector,
    numbers: Sequence[int],
) -> dict[int, float]:
    """As `Meaning.closeness`. A vector counts only while its memory is unchanged, active and in `spaces`."""
    if not vector:
        return {}
    wanted = {*numbers, *index.nearest(spaces, vector, baseline.sketch(vector))}
    current = current_stamps(store, spaces, wanted)
    level = baseline.level(vector)
    return {
        number: cosine(vector, unpack(packed)) - level
        for number, stamp, packed in index.vectors(current)
        if stamp == current[number] and len(packed) == 2 * len(vector)
    }
