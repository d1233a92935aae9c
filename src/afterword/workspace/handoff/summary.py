"""Reduce a reply to how the turn ended, and what it left open."""

from afterword.redaction.redact import safe_ends
from afterword.text.clean import keep_ends, one_line, shorten
from afterword.text.phrases import has, normalized, phrases
from afterword.text.prose import is_heading, is_item, plain, split_line, unfenced_lines

_READ = 12_000  # characters of a reply, from both ends
_ENDED = 700
_MOST_OPEN, _LONGEST_OPEN = 5, 160
# In any other language, what is open usually closes the reply, and `ended` keeps that end.
_OPEN = phrases(
    """
    remaining | remains to | remain to | left to | whats left | still need* | still to | still open
    still fail* | outstanding | unfinished | not done | yet | todo | next step* | next up | up next | next ,
    follow-up* | tomorrow | blocked | pendiente* | falta* | queda* | por hacer | siguiente* paso*
    proximo* paso* | manana
    """
)


def summarise(reply: str) -> tuple[str, tuple[str, ...]]:
    """Both are redacted and bounded. Code and the agent's notes, which are kept elsewhere, are left out."""
    lines = []
    for line in unfenced_lines(safe_ends(reply, _READ)):
        if plain(line).lower().startswith("afterword note"):
            break
        if line.strip() and line != "```":
            lines.append(line)
    ended = keep_ends(one_line(" ".join(map(plain, lines))), _ENDED)
    return one_line(ended), tuple(
        shorten(one_line(item), _LONGEST_OPEN) for item in _open(lines)[:_MOST_OPEN]
    )


def _open(lines: list[str]) -> list[str]:
    found, in_list = [], False
    for line in lines:
        text = plain(line)
        if in_list and is_item(line):
            found.append(text)
        elif is_heading(line) or text.endswith(":"):
            in_list = has(normalized(text), _OPEN)
        elif in_list:  # a paragraph under such a heading
            found.append(text)
            in_list = False
        else:
            found += (sentence for sentence in split_line(text) if has(normalized(sentence), _OPEN))
    return found
