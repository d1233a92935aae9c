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
_TOP = "\0"  # the label of a sentence that stands under nothing but the file's title
_LEFT_OUT = "\n…\n"  # by `clean.keep_ends`
_MOST_CLAUSES = 25  # of a file's sentence that is followed by another with no full stop between them
_MARKS = "#>-+*=_"  # of headings, quotations, bullets and rules
#: For each way to read a note so far, the label that is still to be found above a sentence; None if none is.
_Labels = set[str | None]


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
    """Digest each sentence: alone, and with each heading and lead-in that it stands under."""
    keys: set[str] = set()
    above: dict[tuple[int, str], str] = {}  # the latest label of each kind, by the depth of its section
    section, blocks = 0, _blocks(body)
    title = {_words(lines[0]) for _, lines in blocks[:1] if lines[0].startswith("# ")}
    for kind, lines in blocks:
        text = " ".join(lines)
        before = list(above.values())[-1:]
        if kind == _HEADING:
            section = len(text.split()[0])
            above = {place: label for place, label in above.items() if place[0] < section}
        labels = {"", *before, *above.values(), *[_TOP] * title.issuperset(above.values())}
        # A line break may wrap a sentence or end one. A line of an index is a link, and then the fact.
        readings = {text, text.partition(".md)")[2].lstrip(" —–:"), *(lines if _is_ragged(lines) else ())}
        for words in {_words(sentence) for reading in readings for sentence in _sentences(reading)} - {""}:
            keys.update(_key(label, words) for label in labels)
        last = _words("".join(_sentences(text)[-1:]))
        if kind == _HEADING or _introduces(text):
            above[section, kind] = last
            keys.add(_key(last, ""))
        elif kind == _PARAGRAPH and text.rstrip("*")[-1:].isalnum():  # such as "**Staging**"
            above[section, "caption"] = last
    return keys


def holds(keys: Collection[str], text: str, globs: Sequence[str] = (), *, is_imported: bool = False) -> bool:
    """Tell whether a note can be put together from whole sentences of the files with these keys.

    What ends in a colon is a label: "Staging: use port 80" is held by "use port 80" under the heading
    "Staging", but under no other. If the note `is_imported`, its first headings are those of its source, so
    the rest may also stand under none. Neither does a file have the "For *.py:" of a rule with `globs`.
    """
    if globs and text.startswith(f"For {globs[0]}"):
        text = text.partition(":")[2]
    # Of a lead-in that the import has abridged, only the whole sentences at its end can be found.
    _, is_abridged, text = text.rpartition(_LEFT_OUT) if is_imported else ("", "", text)
    labels: _Labels = {""}
    sentences = _sentences(_without_comments(text))
    for number, sentence in enumerate(sentences, 1):
        clauses = _clauses(sentence)
        reached = [labels, *(set() for _ in clauses)]  # before each clause, and after the last
        for place, clause in enumerate(clauses[:_MOST_CLAUSES] if is_imported and number == 1 else (), 1):
            if is_abridged or _introduces(clause) or clause.endswith(" >"):
                reached[place].add("" if is_abridged else _TOP)
        for start, end, run in _runs(clauses, reached):
            if not (words := _words(run)):
                reached[end] |= reached[start]
            elif _key("", words) in keys and (left := _not_above(keys, reached[start], words)):
                # An import also puts a colon after a plain line that stood before the list.
                is_label = _introduces(run) and (not is_imported or _key(words, "") in keys)
                is_last = (number, end) == (len(sentences), len(clauses))
                reached[end] |= {words} if is_label and not is_last else left
        if not (labels := reached[-1]):
            return False
    return None in labels


def _runs(clauses: list[str], reached: list[_Labels]) -> Iterator[tuple[int, int, str]]:
    """Yield the runs of clauses that may be a sentence of a file, from each place as it is reached."""
    for start in (start for start in range(len(clauses)) if reached[start]):
        near = range(start + 1, min(start + _MOST_CLAUSES, len(clauses)))
        for end in (*near, len(clauses)) if _unmarked(clauses[start]) else (start + 1,):
            yield start, end, " ".join(clauses[start:end])


def _not_above(keys: Collection[str], labels: _Labels, words: str) -> _Labels:
    """Settle the labels that this sentence stands under. Others may wait for a later one, but `_TOP` not."""
    return {None if label is None or _key(label, words) in keys else label for label in labels} - {_TOP}


def _blocks(text: str) -> list[tuple[str, list[str]]]:
    """List the headings, list items and paragraphs with their lines. Each line of code is an item."""
    blocks: list[tuple[str, list[str]]] = []
    fence, is_open = "", False
    for line in map(str.strip, _without_comments(text).splitlines()):
        if line.startswith(fence or _FENCES) and "```" not in line.lstrip("`"):
            fence, is_open = "" if fence else line.removesuffix(line.lstrip("`~")), False
        elif not line.strip("=-*_ "):
            if line and is_open and blocks[-1][0] == _PARAGRAPH and not blocks[-1][1][-1].endswith("."):
                blocks[-1] = _HEADING, [" ".join(("#" if line[0] == "=" else "##", *blocks[-1][1]))]
            is_open = False
        elif not fence and not line.split()[0].strip("#"):
            blocks.append((_HEADING, [line]))
            is_open = False
        elif fence or line[0] == "|" or _is_marker(line.split()[0]):
            blocks.append((_ITEM, [line]))
            is_open = not fence
        elif is_open:
            blocks[-1][1].append(line)
        else:
            blocks.append((_PARAGRAPH, [line]))
            is_open = True
    return blocks


def _sentences(text: str) -> list[str]:
    for stop in (".", "!", "?", ".**", "!**", "?**"):
        text = text.replace(f"{stop} ", f"{stop}\0").replace(f"{stop}\n", f"{stop}\0")
    for stop in "。！？":
        text = text.replace(stop, "。\0")
    return [sentence for sentence in text.split("\0") if sentence.strip()]


def _clauses(sentence: str) -> list[str]:
    """Cut wherever a file may have ended a block: after each line, and each word that ends in punctuation."""
    lines = (line.split() for line in sentence.splitlines())
    cut = ("".join(word + (" " if word[-1].isalnum() else "\n") for word in words) for words in lines)
    return [clause.strip() for line in cut for clause in line.splitlines()]


def _introduces(text: str) -> bool:
    return text.rstrip("*").endswith((":", "："))


def _is_ragged(lines: list[str]) -> bool:
    """Tell whether each line starts a sentence of its own, as in a file with one bare rule to a line."""
    return len(lines) > 1 and not any(_unmarked(line)[:1].islower() for line in lines)


def _is_marker(word: str) -> bool:
    is_number = word[:-1].isdecimal() and word[-1] in ".)" and len(word) <= 4
    return is_number or not word.strip(_MARKS) or (word.startswith(_FENCES) and "`" not in word.lstrip("`"))


def _unmarked(text: str) -> str:
    words = text.split()
    while words and _is_marker(words[0]):
        del words[0]
    return " ".join(words)


def _without_comments(text: str) -> str:
    first, *rest = text.split("<!--")
    return first + "".join(part.partition("-->")[2] if "-->" in part else f"<!--{part}" for part in rest)


def _words(text: str) -> str:
    bare = _unmarked(text).replace("*", "").rstrip(":： ").removesuffix(" >")
    if not bare.rpartition(" ")[2].strip("#"):  # as in "## Build ##"
        bare = bare.rstrip("#")
    return " ".join(fact_words(bare))


def _key(label: str, words: str) -> str:
    return digest(label, words)[:10]
