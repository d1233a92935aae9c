"""Lines and sentences of Markdown, and which lines are marked as code, a quotation or a log."""

from itertools import pairwise

from afterword.base.lean import Iterable, Iterator

_QUOTED = (">", "|", "│", "┃", "⎿", "⏺", "●")
_MACHINE_OPENINGS = (
    *("$ ", "❯ ", "➜ ", "% ", "// ", "/*", "#!", "@@", "+++ ", "--- ", "===", "{", "}", "├", "└", "<"),
    *("diff --git", "Traceback (", 'File "', "npm ERR!", "npm WARN", "Caused by:", "E   ", "remote:"),
    *("API Error", "Error:", "error:", "error[", "warning:", "fatal:", "hint:", "panic:"),
)
_LOG_LEVELS = frozenset(("TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL", "FAIL", "FAILED"))
_BULLETS = ("-", "*", "+", "•", "–")

_FENCES = ("```", "~~~", '"""')
_ABBREVIATIONS = frozenset(("e.g.", "i.e.", "vs.", "cf.", "approx.", "incl.", "p.", "ej.", "aprox.", "núm."))
_ENDS = (".", "!", "?", "。", "！", "？")
_WRAPPED_LINE = 40


def sentences(text: str) -> list[str]:
    """Split into sentences, without list marks or emphasis. Inline code and quotations stay whole."""
    return [sentence for line in unwrapped(text.splitlines()) for sentence in split_line(plain(line))]


def unfenced_lines(text: str) -> Iterator[str]:
    """Yield the lines outside code fences. Each fence leaves its bare opening line, `` ``` ``, behind."""
    fence = ""
    for line in text.splitlines():
        stripped = line.strip()
        if fence:
            if stripped.endswith(fence):
                fence = ""
        elif stripped.startswith(_FENCES):
            mark = stripped[: len(stripped) - len(stripped.lstrip(stripped[0]))]
            fence = "" if mark in stripped[len(mark) :] else mark
            yield "```"
        elif line.count("```") % 2 and " " not in stripped.rpartition("```")[2]:
            fence = "```"
            yield line.partition("```")[0]
            yield "```"
        else:
            yield line


def unmarked_lines(text: str) -> Iterator[str]:
    """Yield the lines that look like prose. Each of the others becomes `` ``` ``."""
    closing = ""
    for line in unfenced_lines(text):
        stripped = line.strip()
        if not closing and stripped.startswith("<"):
            closing = _closing_tag(stripped)
        if closing:
            closing = "" if closing in line else closing
            yield "```"
        else:
            yield "```" if is_pasted(line) else line


def is_pasted(line: str) -> bool:
    """Tell whether a line looks like a quotation, code, a command or a log."""
    stripped = line.strip()
    if not stripped:
        return False
    if stripped.startswith(_QUOTED) or stripped.startswith(_MACHINE_OPENINGS):
        return True
    if stripped[0] in '"“«' and stripped.rstrip(".,")[-1:] in '"”»':
        return True
    if is_item(line):
        return False
    if line.startswith(("    ", "\t")) or stripped.endswith(("{", ");", "};")):
        return True
    words = [word.strip("[]:") for word in stripped.split(None, 4)[:4]] or [""]
    is_stamped = words[0][:1].isdigit() and any(word.count(":") > 1 for word in words[:2])
    is_place = words[0].count(":") > 0 and words[0].rpartition(":")[2].isdigit() and stripped.count(": ") > 0
    is_exception = stripped.partition(": ")[0] == words[0] and words[0].endswith(("Error", "Exception"))
    is_lint = (
        words[0].replace(":", "").isdigit() and ":" in words[0] and words[1:2] in (["error"], ["warning"])
    )
    return is_lint or is_stamped or is_place or is_exception or _is_log_level(words)


def is_item(line: str) -> bool:
    mark, space, _ = line.lstrip().partition(" ")
    return bool(space) and (mark in _BULLETS or (mark[:-1].isdigit() and mark[-1] in ".)" and len(mark) < 4))


def _is_log_level(words: list[str]) -> bool:
    return words[0] in _LOG_LEVELS or (
        not _LOG_LEVELS.isdisjoint(words) and any(not word.isalpha() for word in words[:2])
    )


def unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """Rejoin lines that were broken in the middle of a sentence."""
    parts: list[str] = []
    for line in lines:
        if parts and _continues(parts[-1], line):
            parts.append(line.strip())
            continue
        if parts:
            yield " ".join(parts)
        parts = [line.rstrip()]
    if parts:
        yield " ".join(parts)


def is_question(sentence: str) -> bool:
    return sentence.rstrip(")*_ ").endswith(("?", "？")) or "¿" in sentence


def is_heading(line: str) -> bool:
    return line.startswith("#") and line.lstrip("#").startswith(" ")


def plain(line: str) -> str:
    """Remove a line's list or heading mark, emphasis, link targets and leading symbols."""
    line = _without_bold(_without_links(line.strip()))
    if is_heading(line):
        line = line.lstrip("# ")
    if is_item(line):
        line = line.partition(" ")[2]
    return " ".join(_unstressed(word) for word in line.split() if not _is_pictograph(word))


def split_line(line: str) -> list[str]:
    """Split one line into sentences."""
    line = line.replace("。", "。 ")
    paired = [mark for mark in '`"' if mark in line and line.count(mark) % 2 == 0]
    found = []
    words: list[str] = []
    inside: set[str] = set()
    for word, following in pairwise([*line.split(), ""]):
        words.append(word)
        inside ^= {mark for mark in paired if word.count(mark) % 2}
        if "“" in word or "«" in word:
            inside.add("“")
        if "”" in word or "»" in word:
            inside.discard("“")
        if not inside and _ends_sentence(word, following):
            found.append(" ".join(words))
            words = []
    return [*found, " ".join(words)] if words else found


def _ends_sentence(word: str, following: str) -> bool:
    bare = word if following[:1].islower() else word.rstrip('"”»)')
    return bare.endswith(_ENDS) and not bare.endswith("..") and bare.lstrip("(").lower() not in _ABBREVIATIONS


def _continues(previous: str, line: str) -> bool:
    return (
        len(previous) >= _WRAPPED_LINE
        and line.lstrip()[:1].islower()
        and not previous.endswith((*_ENDS, ":"))
        and not is_heading(previous)
    )


def _closing_tag(line: str) -> str:
    name = line[1:].partition(">")[0].partition(" ")[0]
    is_tag = ">" in line and name.replace("-", "_").isidentifier() and not line.endswith("/>")
    return f"</{name}>" if is_tag else ""


def _without_links(line: str) -> str:
    first, *rest = line.split("](")
    kept = [first]
    for piece in rest:
        before, bracket, label = kept[-1].rpartition("[")
        target, closed, tail = piece.partition(")")
        if bracket and closed and ("/" in target or "." in target):
            kept[-1:] = [before + label, tail]
        else:
            kept.append(f"]({piece}")
    return "".join(kept)


def _without_bold(line: str) -> str:
    """Remove pairs of bold marks, but not the stars of `**/*.py` or `**kwargs`."""
    first, *rest = line.split("**")
    kept = [first]
    position = 0
    while position < len(rest):
        inner = rest[position]
        is_bold = position + 1 < len(rest) and inner[:1] not in " /" and not inner.endswith((" ", "("))
        kept += rest[position : position + 2] if is_bold else ["**", inner]
        position += 2 if is_bold else 1
    return "".join(kept)


def _unstressed(word: str) -> str:
    core = word.rstrip(".,;:")
    if len(core) > 2 and core[0] == core[-1] == "*" and core[1:-1].isalpha():
        return core[1:-1] + word[len(core) :]
    return word


def _is_pictograph(word: str) -> bool:
    return "\u2600" <= word[0] <= "\u27bf" or "\U0001f300" <= word[0] <= "\U0001faff"
