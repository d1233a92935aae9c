"""Read Markdown as people and models write it: loose front matter, and facts under headings."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import yaml
from markdown_it import MarkdownIt

_FIELD = re.compile(r"\s*([A-Za-z_][\w-]*)\s*:(.*)")
_FENCE = re.compile(r"\s*(-{3,}|\.{3})\s*")
_KNOWN_FIELDS = {"name", "description", "type", "metadata", "modified"}
_MARKER = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:\s|$)")
_LONGEST_LEAD = 300  # of a heading or lead-in, which is repeated for each item
_LONGEST_ITEM = 10_000
_CONTINUATIONS = ("why:", "how to apply:")


class Item(NamedTuple):
    """A list item or a paragraph, with whatever belongs to it."""

    headings: tuple[str, ...]
    text: str
    is_listed: bool = False


def front_matter(text: str) -> tuple[dict[str, str], str]:
    """The fields, with lower-case keys and those under `metadata` lifted, and the body."""
    text = _trimmed(text)
    lines = text.split("\n")
    start = 1 if _FENCE.fullmatch(lines[0]) else 0
    end = start
    if start:
        end = next((number for number in range(1, len(lines)) if _FENCE.fullmatch(lines[number])), start)
    if end == start:  # a fence is missing, so the fields end where they stop looking like fields
        while (
            end < len(lines) and (found := _FIELD.fullmatch(lines[end])) and found[1].lower() in _KNOWN_FIELDS
        ):
            end += 1
    fields = _fields(lines[start:end])
    is_closed = end < len(lines) and _FENCE.fullmatch(lines[end]) is not None
    if not fields or not (start or is_closed or len(fields) > 1):
        return {}, text
    if is_closed and _KNOWN_FIELDS.isdisjoint(fields) and any(map(_is_prose, lines[start:end])):
        return {}, text  # facts between two rules
    return fields, _trimmed("\n".join(lines[end + is_closed :]))


def items(body: str) -> list[Item]:
    found: list[Item] = []
    lead = ""  # such as "Never do these:", without which the items after it would say the opposite
    for kind, item in _blocks(body):
        last = found[-1] if found and found[-1].headings == item.headings else None
        if last and kind == "bullet" and not last.is_listed and last.text.rstrip("*").endswith(":"):
            lead = (
                found.pop().text + " "
                if len(last.text) <= _LONGEST_LEAD
                else f"…{last.text[-_LONGEST_LEAD:]} "
            )
        elif kind != "bullet" or not last:
            lead = ""
        if last and kind != "bullet" and _continues(last, kind, item):
            found[-1] = last._replace(text=f"{last.text}\n\n{item.text}")
        elif kind == "steps":
            found += (item._replace(text=text, is_listed=True) for text in _steps(item.text))
        else:
            found.append(item._replace(text=lead + item.text))
    return found


def _trimmed(text: str) -> str:
    return textwrap.dedent(text).strip()


def _continues(last: Item, kind: str, item: Item) -> bool:
    is_reason = item.text[:20].replace("*", "").lower().startswith(_CONTINUATIONS)
    belongs = kind == "code" or is_reason or last.text.rstrip("*").endswith(":")
    return belongs and len(last.text) < _LONGEST_ITEM


def _steps(numbered: str) -> list[str]:
    """With nothing to introduce it, a numbered list is a list of facts."""
    steps = re.split(r"^ {0,2}\d{1,9}[.)](?:\s|$)", numbered, flags=re.MULTILINE)
    return list(filter(None, map(str.strip, steps)))


def _blocks(body: str) -> Iterator[tuple[str, Item]]:
    lines = body.split("\n")
    titles: dict[int, str] = {}
    # Inline markup is kept as written. `[a]: b` is text, and a rule under a line makes no heading.
    tokens = MarkdownIt().disable(["inline", "reference", "lheading", "html_block", "code"]).parse(body)
    in_bullets = False
    for position, token in enumerate(tokens):
        if token.level == 0:
            in_bullets = token.type == "bullet_list_open"
        is_bullet = in_bullets and token.level == 1
        if not token.map or not (token.level == 0 or is_bullet) or token.type in ("hr", "bullet_list_open"):
            continue
        if token.type == "heading_open":
            depth = len(token.markup)
            titles = {level: title for level, title in titles.items() if level < depth}
            titles[depth] = tokens[position + 1].content[:_LONGEST_LEAD]
            continue
        first, *rest = lines[token.map[0] : token.map[1]]
        if is_bullet:
            first, rest = _MARKER.sub("", first, count=1), textwrap.dedent("\n".join(rest)).split("\n")
        text = "\n".join(line.rstrip() for line in (first, *rest)).strip()
        kind = (
            "bullet" if is_bullet else {"fence": "code", "ordered_list_open": "steps"}.get(token.type, "text")
        )
        if text and not (text.startswith("<!--") and text.find("-->") == len(text) - 3):
            yield kind, Item(tuple(titles.values()), text, is_bullet)


def _is_prose(line: str) -> bool:
    return bool(line.strip()) and not line[0].isspace() and not _FIELD.fullmatch(line)


def _fields(lines: list[str]) -> dict[str, str]:
    """Models often write front matter that is not YAML, such as a colon in a description."""
    by_line = {}
    for found in filter(None, map(_FIELD.fullmatch, lines)):
        by_line[found[1].lower()] = found[2].strip().strip("'\"")
    try:
        parsed = yaml.load("\n".join(lines), yaml.BaseLoader)  # every value stays a string
    except (yaml.YAMLError, RecursionError, ValueError):
        return by_line
    fields = _lowered(parsed)
    fields = _lowered(fields.get("metadata")) | fields
    for key, value in fields.items():
        if isinstance(value, list):
            by_line[key] = ", ".join(part for part in value if isinstance(part, str))
        elif isinstance(value, str):
            by_line[key] = value.strip()
    return by_line


def _lowered(mapping: object) -> dict[str, object]:
    return {str(key).lower(): value for key, value in mapping.items()} if isinstance(mapping, dict) else {}
