"""Front matter as people and models write it, which is often not YAML."""

import re
import textwrap

import yaml

_FIELD = re.compile(r"\s*([A-Za-z_][\w-]*)\s*:(.*)")
_FENCE = re.compile(r"\s*(-{3,}|\.{3})\s*")
_KNOWN_FIELDS = {"name", "description", "type", "metadata", "modified"}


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


def _trimmed(text: str) -> str:
    return textwrap.dedent(text).strip()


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
