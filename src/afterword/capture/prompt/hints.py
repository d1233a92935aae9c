"""Whether a text could hold a request at all. Most do not, and then no sentence needs to be read."""

# Each way of asking holds one of these.
_REMEMBER_HINTS = (
    "remember", "remeber", "rember", "memoriz", "memoris", "t forget", "r forget", "in mind", "to memory",
    "save in memory", "your memory", "a note", "note for", "note to self", "future reference",
    "recuerd", "recordá", "recorda", "acuérdate", "acuerdate", "acordate", "olvide", "en cuenta",
    "ten presente", "toma nota", "nota para", "anota", "apunta", "en memoria", "tu memoria", "referencia",
    "记住",
)  # fmt: skip
_FORGET_HINTS = (
    "forget", "olvida", "olvída", "忘", "stop remembering", "the memory", "your memory",
    "el recuerdo", "tu memoria",
)  # fmt: skip


def mentions_remembering(text: str) -> bool:
    return any(map(text.lower().__contains__, _REMEMBER_HINTS))


def mentions_forgetting(text: str) -> bool:
    return any(map(text.lower().__contains__, _FORGET_HINTS))
