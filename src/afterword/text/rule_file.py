"""Read an instruction file: its globs, the files that it imports, and which notes it holds.

What a file holds is a set of short digests, its keys, so that a session's record and a request carry no text.
Hooks use this, so there is no Markdown parser here, and no `re`.
"""

from afterword.base.lean import Collection, Iterator, Sequence, digest
from afterword.text.fact_id import fact_words

GLOB_FIELDS = ("paths", "globs", "applyto")
_EVERY_FILE = ("*", "**", "**/*")
_FENCES = ("```", "~~~")
_HEADING, _ITEM, _PARAGRAPH = "heading", "item", "paragraph"
_NO_LABEL = "\0"  # in place of one, for a sentence that holds under no condition
_MOST_LABELS = 3


def split_head(text: str) -> tuple[list[str], str]:
    """Part the lines of the front matter from the rest."""
    head, closing, rest = text.lstrip().partition("\n---")
    lines = head.splitlines()
    return (lines[1:], rest.lstrip("-")) if closing and lines[0].strip() == "---" else ([], text)


def field_in(head: list[str], names: Collection[str]) -> list[str]:
    """List the values of these fields. It is often no YAML: Cursor writes `globs: *.ts,src/*.{c,h}`."""
    values: list[str] = []
    is_inside = False
    for line in head:
        if line[:1].isalpha():
            name, _, line = line.partition(":")
            is_inside = name.strip().lower() in names
        value = f" {line}".partition(" #")[0].strip().removeprefix("- ")
        if is_inside and value not in ("|", "|-", ">", ">-", "null", "~"):
            values += _listed(value)
    return values


def _listed(value: str) -> list[str]:
    """Split `["a", "*.{c,h}"]` at the commas between its items. The list may go on over several lines."""
    if value.startswith("[") and (value.endswith("]") or "]" not in value):
        value = value[1:].removesuffix("]")
    elif "[" not in value:
        value = value.removesuffix("]")
    items: list[str] = []
    for part in value.split(","):
        is_in_braces = items and items[-1].count("{") > items[-1].count("}")
        items.append(f"{items.pop()},{part.strip()}" if is_in_braces else part)
    return [bare for item in items if (bare := item.strip(" \t'\"“”‘’"))]


def globs_in(head: list[str], fields: Collection[str] = GLOB_FIELDS) -> list[str]:
    """List the patterns of the files that a rule is for; none if it is for every file."""
    globs = field_in(head, fields)
    is_always = "true" in map(str.lower, field_in(head, ("alwaysapply",)))
    return [] if is_always or not set(globs).isdisjoint(_EVERY_FILE) else globs


def imports_in(body: str) -> Iterator[str]:
    """Yield the path of each `@team/style.md` that is not in code."""
    is_code = False
    for line in _without_comments(body).splitlines() if "@" in body else ():
        is_code ^= line.lstrip().startswith(_FENCES)
        words = [] if is_code else " ".join(line.split("`")[::2]).split()
        yield from (word[1:] for word in words if word[0] == "@" and word.isprintable())


def keys_of(body: str) -> set[str]:
    """Digest each sentence: alone, and with the heading and each lead-in that it stands under."""
    keys: set[str] = set()
    above: dict[str, str] = {}  # the latest label of each kind
    is_conditional = has_heading = False
    for kind, lines in _blocks(body):
        text = " ".join(lines)
        # A line break may wrap a sentence or end one. A line of an index is a link, and then the fact.
        readings = {text, text.partition(".md)")[2].lstrip(" -—–:"), *(lines if _is_ragged(lines) else ())}
        labels = ("", *above.values(), *[_NO_LABEL] * (not is_conditional))
        for words in {_words(sentence) for reading in readings for sentence in _sentences(reading)}:
            keys.update(_key(label, words) for label in labels)
        if kind == _HEADING:
            is_conditional, has_heading, above = has_heading or not text.startswith("# "), True, {}
        elif _introduces(text):
            is_conditional = True
        elif kind == _ITEM:
            continue
        if own := _labels(text.strip("# ") if kind == _HEADING else "".join(_sentences(text)[-1:])):
            above[kind] = own[-1]
            keys.update(_key(label, "") for label in own)
    return keys


def holds(keys: Collection[str], text: str, globs: Sequence[str] = (), *, is_imported: bool = False) -> bool:
    """Tell whether the files with these keys have every sentence of a note, in its lines or on one.

    "Staging: use port 80" is also held by "use port 80" under the heading "Staging", but under no other.
    If the note `is_imported`, its headings are ours, and the sentence may also stand under none. Neither does
    a file repeat the "For *.py:" that an import puts before a rule with `globs`.
    """
    is_limited = globs and text.startswith("For ") and globs[0] in text.partition(":")[0]
    forms = {text, " ".join(text.split()), text.partition(":")[2] if is_limited else text}
    return any(_has_all(keys, form, is_imported) for form in forms)


def _has_all(keys: Collection[str], text: str, is_imported: bool) -> bool:
    sentences = [sentence for _, lines in _blocks(text) for sentence in _sentences(" ".join(lines))]
    pending: list[str] = []  # what may be the label of the next sentence, as "Steps:" or "Build > II." is
    for number, sentence in enumerate(sentences, 1):
        pending.append(sentence)
        goes_on = _introduces(sentence) and number < len(sentences)
        if not goes_on and _has_sentence(keys, " ".join(pending), is_imported):
            pending = []
        elif len(pending) > _MOST_LABELS:
            break
    return bool(sentences) and not pending


def _has_sentence(keys: Collection[str], sentence: str, is_imported: bool) -> bool:
    if _key("", _words(sentence)) in keys:
        return True
    words = sentence.split()
    for place in (place for place in range(1, len(words)) if not words[place - 1][-1].isalnum()):
        labels = _labels(" ".join(words[:place]))
        if not all(_key(label, "") in keys for label in labels):
            labels = []
        if is_imported and words[place - 1].endswith(":"):
            labels.append(_NO_LABEL)
        rest = _words(_unmarked(" ".join(words[place:]))) if labels else ""
        if any(_key(label, rest) in keys for label in labels):
            return True
    return False


def _blocks(text: str) -> list[tuple[str, list[str]]]:
    """List the headings, list items and paragraphs with their lines. Each line of code is an item."""
    blocks: list[tuple[str, list[str]]] = []
    is_code = is_open = False
    for line in map(str.strip, _without_comments(text).splitlines()):
        if line.startswith(_FENCES):
            is_code, is_open = not is_code, False
        elif not line.strip("=-*_ "):
            if line and is_open and blocks[-1][0] == _PARAGRAPH and not blocks[-1][1][-1].endswith("."):
                blocks[-1] = _HEADING, ["#" if line[0] == "=" else "##", *blocks[-1][1]]
            is_open = False
        elif not is_code and not line.split()[0].strip("#"):
            blocks.append((_HEADING, [line]))
            is_open = False
        elif is_code or line[0] == "|" or _unmarked(line) != line:
            blocks.append((_ITEM, [_unmarked(line)]))
            is_open = not is_code
        elif is_open:
            blocks[-1][1].append(line)
        else:
            blocks.append((_PARAGRAPH, [line]))
            is_open = True
    return blocks


def _introduces(text: str) -> bool:
    return text.rstrip("*").endswith((":", "："))


def _is_ragged(lines: list[str]) -> bool:
    """Tell whether each line starts a sentence of its own, as in a file with one bare rule to a line."""
    return len(lines) > 1 and not any(line[:1].islower() for line in lines)


def _unmarked(line: str) -> str:
    first, *rest = line.split(maxsplit=1) or [""]
    is_marker = first in ("-", "*", "+", ">") or (first[:-1].isdecimal() and first[-1] in ".)")
    return "".join(rest) if is_marker else line


def _sentences(text: str) -> list[str]:
    for stop in (".", "!", "?"):
        text = text.replace(f"{stop} ", f"{stop}\n").replace(f"{stop}** ", f"{stop}**\n")
    for stop in "。！？":
        text = text.replace(stop, "。\n")
    return [sentence for sentence in map(str.strip, text.split("\n")) if sentence]


def _labels(text: str) -> list[str]:
    """Divide "Build > CI: Before a release:" into its three."""
    labels = text.replace("*", "").replace(" > ", ": ").split(": ")
    return [_words(_unmarked(label)) for label in labels if label]


def _without_comments(text: str) -> str:
    first, *rest = text.split("<!--")
    return first + "".join(part.partition("-->")[2] if "-->" in part else f"<!--{part}" for part in rest)


def _words(text: str) -> str:
    return " ".join(fact_words(text.replace("*", "").lstrip("# ")))


def _key(label: str, words: str) -> str:
    return digest(label, words)[:10]
