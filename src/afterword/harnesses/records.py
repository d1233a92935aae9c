"""Reading a client's JSON, in which any key may be missing or hold something else."""

from afterword.base.lean_typing import Any

Record = dict[str, Any]


def text_at(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def word_at(record: Record, key: str) -> str:
    return text_at(record, key).lower()


def object_at(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def objects_at(record: Record, key: str) -> list[Record]:
    value = record.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts_in(content: object) -> list[str]:
    """The text of a message, which is a string or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    return [
        part if isinstance(part, str) else text_at(part, "text")
        for part in parts
        if isinstance(part, str) or (isinstance(part, dict) and not part.get("thought"))
    ]
