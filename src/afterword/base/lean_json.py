"""`json.loads` and `json.dumps` for the hook path. Importing `json` takes a twentieth of a hook's time.

Whatever the C functions do not take at once goes to `json` itself, so the results and errors are its own.
"""

from afterword.base.lean_typing import Any


class _Defaults:
    """What the C scanner reads from a `JSONDecoder`."""

    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float

    def __init__(self, strict: bool) -> None:
        self.strict = strict


def loads(data: str | bytes, *, strict: bool = True) -> Any:
    try:
        text = (data if isinstance(data, str) else data.decode()).strip(" \t\r\n")
        value, end = __import__("_json").make_scanner(_Defaults(strict))(text, 0)
        if end == len(text):
            return value
    except Exception:
        pass
    import json

    return json.loads(data, strict=strict)


def dumps(value: Any, *, ensure_ascii: bool = True) -> str:
    try:
        fast = __import__("_json")
        quote = fast.encode_basestring_ascii if ensure_ascii else fast.encode_basestring
        return "".join(fast.make_encoder({}, None, quote, None, ": ", ", ", False, False, True)(value, 0))
    except Exception:
        import json

        return json.dumps(value, ensure_ascii=ensure_ascii)
