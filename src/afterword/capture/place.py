"""Where a request to remember says that its fact holds. Only the plain forms: the rest is the agent's."""

from afterword.capture.candidate import THIS_BRANCH, THIS_PACKAGE, Candidate, note_kind, topic_of
from afterword.capture.orders import EVERYWHERE, GLOBALLY, IN_PACKAGE, ON_BRANCH, PLACES, without_leading
from afterword.capture.remember import capitalised, fact_to_remember, openings
from afterword.text.phrases import has, normalized, phrases, without

_HINTS = (
    "branch", "package", "folder", "global", "projects", "rama", "paquete", "carpeta", "proyectos",
    "分支", "这个包", "全局", "项目",
)  # fmt: skip
_CONTRASTS = phrases(
    "but | not | not just | not only | except | unlike | than | pero | no | no solo | excepto | salvo | menos"
)
_CHINESE_CONTRASTS = ("但", "除了", "不只", "不仅")


def placed_fact(prompt: str) -> Candidate | None:
    if not (fact := fact_to_remember(prompt)):
        return None
    requests = openings(prompt) if has(prompt.lower(), _HINTS) else []
    # Several requests make one note, which cannot keep a place for each. The agent is then asked for notes.
    if len(requests) > 1 and has("".join(requests), (*PLACES, *GLOBALLY)):
        return None
    said = _about_place(requests[0], fact) if len(requests) == 1 else ""
    branch = THIS_BRANCH if has(said, (*ON_BRANCH, "这个分支", "当前分支")) else ""
    path = THIS_PACKAGE if has(said, (*IN_PACKAGE, "这个包里", "这个包中")) else ""
    is_global = has(said, (*EVERYWHERE, *GLOBALLY, "全局记住", "我的所有项目", "我所有的项目")) and not (
        branch or path
    )
    if branch or path or is_global:
        fact = _without_opening_place(fact)
    scope = "global" if is_global else "project"
    return Candidate(fact, topic_of(fact), note_kind(fact), "explicit", scope=scope, branch=branch, path=path)


def _about_place(opening: str, fact: str) -> str:
    """The words that may name the place: not "install it globally", nor "Jenkins, but on this branch…"."""
    first = normalized(fact.partition(". ")[0])
    if first.startswith(GLOBALLY):
        opening = without(opening, GLOBALLY)
    if has(first, _CHINESE_CONTRASTS):
        return opening
    contrasted = tuple(word + place[1:] for word in _CONTRASTS for place in PLACES)
    return opening + without(first, (*GLOBALLY, *contrasted))


def _without_opening_place(fact: str) -> str:
    """Only at the start can the words go: "the bug is in this package" needs them."""
    words = fact.split(" ")
    rest = without_leading(words, PLACES)
    return capitalised(" ".join(rest)) if 1 < len(rest) < len(words) else fact
