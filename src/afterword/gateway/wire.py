"""Records as JSON and back, without pydantic. A test holds this to `contract`."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from afterword.errors import (
    AfterwordError,
    BadReplyError,
    ConflictError,
    InvalidError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from afterword.memory.model import Context, ContextRequest, Draft

RECALL_FORMAT = "compact-v2"

#: Our errors as a reply gives them: the `error` field and the status.
ERRORS: dict[type[AfterwordError], tuple[str, int]] = {
    InvalidError: ("invalid", 422),
    RefusedError: ("refused", 403),
    NotFoundError: ("not_found", 404),
    ConflictError: ("conflict", 409),
    UnavailableError: ("unavailable", 503),
}

_RENAMED: dict[type, dict[str, str]] = {
    Draft: {"text": "summary", "source": "provenance"},
    ContextRequest: {"host": "host_id"},
    Context: {"block": "safe_prompt_block"},
}

T = TypeVar("T")
#: Given a field's name on the wire and one of its strings, the string to use.
Cleaner = Callable[[str, str], str]


def _unchanged(name: str, text: str) -> str:
    return text


def wire_names(record: Any) -> list[str]:
    """What the fields of a record type are called in JSON."""
    renamed = _RENAMED.get(record, {})
    return [renamed.get(field, field) for field in record._fields]


def encode(value: Any, clean: Cleaner = _unchanged, name: str = "") -> Any:
    """The JSON form of a record, or of a dict or sequence that holds records."""
    if isinstance(value, str):
        return clean(name, value)
    if hasattr(value, "_fields"):
        value = dict(zip(wire_names(type(value)), value, strict=True))
    if isinstance(value, dict):
        return {key: encode(item, clean, key) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return [encode(item, clean, name) for item in value]
    return value


def decode(kind: type[T], value: Any, clean: Cleaner = _unchanged, name: str = "") -> T:
    """Read a record, a `tuple[X, ...]` or a plain value.

    Another gateway may use our optional fields' names for other things, so one that does not fit is left at
    its default, like an unknown one. Only a required field raises `BadReplyError`.
    """
    if kind is str and type(value) is int and name in ("id", "search_id"):
        value = str(value)
    if type(value) is kind:
        return cast(T, clean(name, value) if isinstance(value, str) else value)
    if isinstance(value, dict) and hasattr(kind, "_fields"):
        return cast(T, _record(kind, value, clean))
    if isinstance(value, (list, tuple)) and getattr(kind, "__origin__", None) is tuple:
        item_kind = cast(Any, kind).__args__[0]
        return cast(T, tuple(decode(item_kind, item, clean, name) for item in value))
    raise BadReplyError(f"The gateway's answer has no usable `{name or 'object'}`. Check gatewayUrl.")


def _record(kind: Any, given: dict[str, Any], clean: Cleaner) -> Any:
    fields = {}
    for (field, field_kind), name in zip(kind.__annotations__.items(), wire_names(kind), strict=True):
        try:
            fields[field] = decode(field_kind, given.get(name), clean, name)
        except BadReplyError:
            if field not in kind._field_defaults:
                raise
    return kind(**fields)
