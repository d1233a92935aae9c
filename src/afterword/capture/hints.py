"""Whether a text could hold a request at all. Most do not, and then no sentence needs to be read."""

# Each way of asking holds one of these.
_REMEMBER_HINTS = (
    "remember", "remeber", "rember", "memoriz", "memoris", "t forget", "r forget", "in mind", "to memory",
    "save in memory", "your memory", "a note", "note for", "note to self", "future reference",
    "recuerd", "recordá", "recorda", "acuérdate", "acuerdate", "acordate", "olvide", "en cuenta",
    "ten presente", "toma nota", "nota para", "anota", "apunta", "en memoria", "tu memoria", "referencia",
    "记住",
)  # fmt: skip
_WITHHOLD_HINTS = ("<private", "off the record", "out of your", "out of mem", "不要记")
_DENIALS = ("n't ", "n’t ", "dont ", "not ", "never ", "no ", "without ")
_KEEPING = ("save", "store", "remember", "memor", "record", "notes", "afterword", "guardes", "recuerdes")
_FORGET_HINTS = (
    "forget", "olvida", "olvída", "忘", "stop remembering", "the memory", "your memory",
    "el recuerdo", "tu memoria",
)  # fmt: skip


def mentions_remembering(text: str) -> bool:
    return any(map(text.lower().__contains__, _REMEMBER_HINTS))


def mentions_withholding(text: str) -> bool:
    holds = text.lower().__contains__
    return any(map(holds, _WITHHOLD_HINTS)) or (any(map(holds, _DENIALS)) and any(map(holds, _KEEPING)))


def mentions_forgetting(text: str) -> bool:
    return any(map(text.lower().__contains__, _FORGET_HINTS))
