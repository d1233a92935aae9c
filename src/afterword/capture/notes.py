"""Read the notes with which an agent ends its reply. docs/notes.md gives the form."""

import re
from itertools import takewhile

from afterword.capture.candidate import (
    THIS_BRANCH,
    THIS_PACKAGE,
    THIS_SESSION,
    Candidate,
    is_for_this_session,
    note_kind,
    topic_of,
)
from afterword.redaction.redact import safe
from afterword.text.prose import is_item, is_question, unfenced_lines

_END = 20_000  # characters of a reply's end in which its notes must lie
_KINDS = ("preference", "constraint", "decision", "fact", "pattern", "reference")
# Up to three spaces, then bullets, numbers, emphasis or an emoji; no mark of a quotation or of code.
_LEAD = r"(?:[-+•–—#*_\s\d.)]|[^\x00-\u2102\w│┃「『])*"
_KIND = r"(?:[(\[（]([^)\]）]{0,80})[)\]）])?"
_HEAD = rf"(?i)(?! {{4}}|\t){_LEAD}afterword[ -]note[*_\s]*{_KIND}[*_\s]*(?:[:：]|[–—-]\s)[*_]*(.*)"
_FIELD = rf"(?i){_LEAD}`?(when|cue|file|command|error|replace|scope)s?[*_`\s]*[:：](?:[*_]{{1,2}}(?=\s))?(.*)"
_PLACE = (
    r"(?i)(?:only |on |in |for |this |the |current |a )*"
    r"(?:(branch|folder|path|package|directory)(?![\w/.-])[\s:=(]*)?(?:only\b)?([^\s()]*)"
)
_ONLY_ID = r"\W*([0-9a-f]{8,32})\W*"
_SESSION = r"(?i)(?:only |for |this |the |current )*(?:session|conversation|chat)(?: only)?\.?"
_WHOLE_PROJECT = ("project", "repo", "repository", "local")
_NOTHING = ("", "none", "n/a", "-", "—")

Fields = dict[str, list[str]]


def read(reply: str) -> tuple[list[Candidate], int]:
    """The notes that end the reply, redacted, and how many others stand where they are not read."""
    lines = _own_end(reply)
    heads = [place for place, line in enumerate(lines) if re.match(_HEAD, line)]
    notes: list[Candidate] = []
    for start, end in reversed(list(zip(heads, [*heads[1:], len(lines)], strict=False))):
        note, rest = _note(safe("\n".join(lines[start:end])).split("\n"))
        is_last = end == len(lines)
        # "Shall I push?" may follow the last note. Any other text shows that the note was only mentioned.
        if rest and not (is_last and len(rest) == 1 and is_question(rest[0])):
            break
        notes.insert(0, note)
    return [note for note in notes if note.text], len(heads) - len(notes)


def _own_end(reply: str) -> list[str]:
    """The last lines. Each that is code or quoted becomes `` ``` ``."""
    lines, length, is_quoted = [], 0, False
    for line in unfenced_lines(reply):
        # A quotation runs on to the next blank line, with or without its mark.
        is_quoted = bool(line.strip()) and (is_quoted or line.lstrip().startswith(">"))
        lines.append("```" if is_quoted else line)
    for place in range(len(lines) - 1, -1, -1):
        if (length := length + len(lines[place]) + 1) > _END:
            return [lines[place][:_END], *lines[place + 1 :]]
    return lines


def _note(lines: list[str]) -> tuple[Candidate, list[str]]:
    """The note that starts on the first line, and the lines that come after it."""
    head = re.match(_HEAD, lines[0])
    kind, text = (head[1] or "", [head[2]]) if head else ("", [])
    fields: Fields = {}
    name, is_apart = "", False
    for place, line in enumerate(lines[1:], 1):
        if not line.strip(" \t-*_="):  # blank, or a rule
            is_apart = bool("".join(text).strip())
        elif field := re.match(_FIELD, line):
            name, is_apart = field[1].lower().replace("cue", "when"), False
            fields.setdefault(name, []).append(field[2])
        elif is_apart or line == "```" or (name and not (line[0].isspace() or is_item(line))):
            return _candidate(kind, text, fields), [line for line in lines[place:] if line.strip(" \t-*_=")]
        else:  # a wrapped line, an item of a field's list, or one more point of the text
            item = line.strip().partition(" ")[2] if is_item(line) else line
            is_value = name and (line[0].isspace() or not fields[name][0].strip())
            (fields[name] if is_value else text).append(item)
    return _candidate(kind, text, fields), []


def _candidate(kind: str, lines: list[str], fields: Fields) -> Candidate:
    text = " ".join(" ".join(lines).split())
    for mark in ("**", "*", "_"):  # left over where the whole line was stressed
        if text.endswith(mark) and text[: -len(mark)].endswith((".", "。", "!")):
            text = text.removesuffix(mark)
    kinds = [word for word in re.findall(r"\w+", kind.lower()) if word in _KINDS]
    if len(kinds) > 2:  # the invitation's own blank form
        text = ""
    places = _items(fields, "scope", ",，")
    is_global = "".join(places).lower().startswith("global") and "/" not in places[0]
    branch, path = ("", "") if is_global else _limit(places)
    kind, scope = kinds[0] if kinds else note_kind(text), "global" if is_global else "project"
    is_rule = kind in ("preference", "constraint")  # a fact may only have been found in this session
    if re.fullmatch(_SESSION, " ".join(places)) or (is_rule and is_for_this_session(text)):
        scope = THIS_SESSION
    return Candidate(
        text,
        topic_of(text),
        kind,
        "agent",
        cues=_items(fields, "when"),
        files=_items(fields, "file", ",，、"),
        commands=_items(fields, "command"),
        errors=_items(fields, "error"),
        replaces="".join(re.findall(r"[\w.:-]*\w", " ".join(_items(fields, "replace")))[:1]),
        scope=scope,
        branch=branch,
        path=path,
        adds_to=only_id[1] if (only_id := re.fullmatch(_ONLY_ID, text)) else "",
    )


def _limit(places: tuple[str, ...]) -> tuple[str, str]:
    """The branch and the folder in such as `this branch`, `branch v2` and `packages/api`."""
    branch, paths = "", []
    for place in filter(None, (re.match(_PLACE, place.replace("`", "")) for place in places)):
        what, name = (place[1] or "").lower(), place[2].rstrip(".")
        if what == "branch":
            branch = name if any(map(str.isalnum, name)) else THIS_BRANCH
        elif what or (name and name.lower() not in _WHOLE_PROJECT):
            paths.append(name or THIS_PACKAGE)
    # A note has one folder, so of several it gets the one that holds them all.
    shared = takewhile(lambda parts: len(set(parts)) == 1, zip(*(p.split("/") for p in paths), strict=False))
    return branch, "/".join(parts[0] for parts in shared)


def _items(fields: Fields, name: str, separators: str = "") -> tuple[str, ...]:
    """Values are divided by semicolons, or else each stands in backticks."""
    items = []
    for line in fields.get(name, ()):
        if re.fullmatch(r"\s*(?:`[^`]+`[\s,;.，；、]*)+", line):
            items += re.findall(r"`([^`]+)`", line)
        else:
            items += split_list(line, f";；{separators}")
    bare = (_bare(item.strip()) for item in items)
    return tuple(dict.fromkeys(item for item in bare if item.lower() not in _NOTHING))


def split_list(line: str, separators: str) -> list[str]:
    """Split at these characters, except inside braces: `*.{ts,tsx}` is one value."""
    items, depth = [""], 0
    for at, char in enumerate(line):
        if char == "{" and "}" in line[at:]:
            depth += 1
        elif char == "}" and depth:
            depth -= 1
        if char in separators and not (depth and char == ","):
            items.append("")
        else:
            items[-1] += char
    return items


def _bare(item: str) -> str:
    """Without the marks around it. Of a Markdown link, the words."""
    if link := re.fullmatch(r"\[(.+)\]\(.*\)", item):
        item = link[1]
    is_enclosed = len(item) > 1 and item[0] + item[-1] in ("``", '""', "“”") and item[0] not in item[1:-1]
    return item[1:-1] if is_enclosed else item
