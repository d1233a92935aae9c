"""How the page words what the records hold."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from afterword import clients
from afterword.memory import render
from afterword.memory.model import Memory
from afterword.text.clean import counted, shorten
from afterword.workspace.project import label_of

PROBLEMS = {
    403: "Not allowed",
    404: "Not found",
    409: "Changed in the meantime",
    502: "The gateway gave a bad answer",
    503: "The memory is unavailable",
}
CHANGED = "Someone changed this after you loaded the page. Look at it as it is now, then decide again."

#: The outcome that a redirect reports. Addresses carry only these keys, so a link cannot put words on a page.
NOTICES = {
    "approve": "Approved {}.",
    "reject": "Rejected {}.",
    "pin": "Pinned {}.",
    "unpin": "Unpinned {}.",
    "forget": "Forgot {}.",
    "restore": "Restored {}.",
    "share": "Shared {}. The next sync sends it to your teammates.",
    "unshare": "Unshared {}. The next sync takes it back; the repository's history keeps its text.",
    "keep-personal": "Left {} to its author alone.",
    "keep": "Kept {}.",
    "accept": "Accepted the edit.",
    "merge": "That was already remembered, so the two are now one.",
    "replace": "Approved the memory.",
    "undo": "Undone: everything is as it was.",
    "keep-newer": "Kept the newer memory and retired the older.",
    "keep-older": "Kept the older memory and retired the newer.",
    "keep-both": "Kept both memories.",
    "edit": "Saved your changes.",
    "same": "Nothing was changed.",
    "wording": "Restored the earlier wording.",
    "propose": "Your edit waits for a reviewer. The approved text stands until one accepts it.",
    "add-own": "Saved the memory, for you alone.",
    "add-unshared": "Saved the memory. The team gets it once a reviewer approves it.",
    "disputed": "Saved your changes, but did not approve: it is in conflict with another memory.",
    "add": "Saved the memory.",
    "known": "That was already remembered. Here it is.",
    "settings": "Saved the settings. They hold from the next prompt.",
    "token-changed": "Changed the token. It holds from the next request.",
    "revoked": "Revoked the token.",
}
_NOTICES_BESIDE = {"share": "Sent {} to the team's review.", "unshare": "Took {} back from the team."}
ORIGINS = {
    "manual": "written by hand",
    "explicit": "asked for in a prompt",
    "stated": "said in passing",
    "outcome": "finished work",
    "lesson": "lesson",
    "agent": "saved by an agent",
    "imported": "imported",
}
_WORD = re.compile(r"(\w+(?:[.'’-]\w+)*)")
_TOKEN = re.compile(r"\w+\s*|\W\s*")


def problem(code: int) -> str:
    return PROBLEMS.get(code, "That did not work")


def project_labeller(keys: Iterable[str], roots: Mapping[str, str]) -> Callable[[str], str]:
    """Name each project briefly, and as much longer as tells it from the others: `shop`, or `acme/shop`."""
    # A remote's key is its address. A folder's holds only a hash of the path.
    addresses = {key: key if "/" in key else roots.get(key, key).replace("\\", "/") for key in keys}

    def label(key: str) -> str:
        others = [
            f"/{address}"
            for other, address in addresses.items()
            if other != key and label_of(other) == label_of(key)
        ]
        if not others:
            return label_of(key)
        parts = addresses.get(key, key).split("/")
        endings = ("/".join(parts[-length:]) for length in range(2, len(parts) + 1))
        return next(
            (end for end in endings if not any(one.endswith(f"/{end}") for one in others)), "/".join(parts)
        )

    return label


def client_title(name: str) -> str:
    return clients.get(name).title if name in clients.NAMES else name


def notice(done: str, count: str, is_beside: bool = False) -> str:
    number = int(count) if count.isascii() and count.isdigit() and len(count) < 5 else 1
    return (NOTICES | _NOTICES_BESIDE if is_beside else NOTICES).get(done, "").format(memories(number))


def sessions(count: int) -> str:
    return counted(count, "session")


def memories(count: int) -> str:
    return counted(count, "memory", "memories")


def subject(decided: Sequence[Memory]) -> str:
    """Say in a few words what a decision was about."""
    if not decided:
        return "a note that only its author sees now"
    return f"“{shorten(decided[0].text, 70)}”" + (f" and {len(decided) - 1} more" if decided[1:] else "")


def recalled_by(memory: Memory) -> str:
    """Whether the hooks give a waiting memory. Its own state decides that, and not today's policy."""
    if memory.status != "active":
        return "not recalled"
    return "in use by its author" if memory.private else "in use"


def age(at: int) -> str:
    return render.age(at, int(time.time()))


def moment(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))


def differences(text: str, other: str) -> list[tuple[str, bool]]:
    """`text` in pieces, marking the words that `other` lacks, unless that would be most of them."""
    pieces = _WORD.split(text)  # words are at the odd places
    known = {word.casefold() for word in _WORD.findall(other)}
    marked = [(piece, index % 2 == 1 and piece.casefold() not in known) for index, piece in enumerate(pieces)]
    return marked if sum(differs for _, differs in marked) <= len(pieces) / 4 else [(text, False)]


def edits(old: str, new: str) -> list[tuple[str, str, str]]:
    """From one text to the other, in steps of what stays, what goes and what comes."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    steps = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        gone, come = "".join(before[start:end]), "".join(after[new_start:new_end])
        if kind == "equal":
            steps.append((gone, "", ""))
        elif gone.endswith(" ") and come.endswith(" "):
            steps += [("", gone[:-1], come[:-1]), (" ", "", "")]
        else:
            steps.append(("", gone, come))
    return steps
