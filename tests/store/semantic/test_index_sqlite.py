import random

from afterword.store.semantic.index import SHORTLIST, Embedded
from afterword.store.semantic.index_sqlite import VectorFile


def test_the_shortlist_is_the_nearest_sketches_of_the_spaces_asked_for(tmp_path):
    chance = random.Random(0)
    wanted = chance.randbytes(48)
    opposite = bytes(255 - byte for byte in wanted)
    sketches = [opposite, wanted, opposite, wanted[:24] + chance.randbytes(24)]
    sketches += [chance.randbytes(48) for _ in range(500)]
    index = VectorFile(str(tmp_path / "vectors.db"))
    index.create()
    index.put(
        [Embedded(number, "ab"[number % 3 % 2], "", sketch, b"") for number, sketch in enumerate(sketches)]
    )
    index.put([Embedded(999, "other", "", wanted, b"")])

    found = index.nearest(["a", "b"], [], wanted)
    assert (found[:2], len(found)) == ([1, 3], SHORTLIST)
    assert {0, 2, 999}.isdisjoint(found)
    index.erase([1])
    assert index.nearest(["a", "b"], [], wanted)[0] == 3
    assert index.nearest(["empty"], [], wanted) == []
