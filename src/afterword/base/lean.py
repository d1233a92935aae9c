"""Stand-ins for the standard modules that are too slow for a hook to import. Type checkers see the real ones.

`typing` with its named tuples would take a seventh of a prompt hook's time, `hashlib` (which loads OpenSSL) a
tenth and `json` a twentieth. `contextlib`, `functools` and `collections.abc` all load `collections`.
"""

import sys

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
    from contextlib import contextmanager, suppress
    from functools import cached_property
    from hashlib import sha256
    from typing import Any, NamedTuple, Protocol
else:
    from _collections_abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence  # `os` loaded it
    from _operator import itemgetter

    try:
        sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:
        from hashlib import sha256

    Any = Protocol = object

    class cached_property:
        def __init__(self, compute):
            self._compute = compute

        def __get__(self, instance, _owner):
            if instance is None:
                return self
            value = vars(instance)[self._compute.__name__] = self._compute(instance)
            return value

    def contextmanager(generator):
        """Put off importing `contextlib` until the first `with`."""

        def manager(*values, **named):
            import contextlib

            return contextlib.contextmanager(generator)(*values, **named)

        return manager

    class suppress:
        def __init__(self, *errors):
            self._errors = errors

        def __enter__(self):
            pass

        def __exit__(self, _type, error, _traceback):
            return isinstance(error, self._errors)

    class NamedTuple(tuple):
        def __init_subclass__(cls):
            cls._fields = cls.__match_args__ = tuple(cls.__annotations__)
            cls._field_defaults = {name: vars(cls)[name] for name in cls._fields if name in vars(cls)}
            cls._fallbacks = tuple(map(cls._field_defaults.get, cls._fields))
            for place, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(place)))

        def __new__(cls, *values, **named):
            fields, given = cls._fields, len(values)
            if named or given != len(fields):
                required = fields[given : len(fields) - len(cls._field_defaults)]
                is_whole = given <= len(fields) and all(map(named.__contains__, required))
                values += tuple(map(named.pop, fields[given:], cls._fallbacks[given:]))
                if named or not is_whole:
                    raise TypeError(f"{cls.__name__} takes the fields {', '.join(fields)}")
            return tuple.__new__(cls, values)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, **changes):
            changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
            if changes:
                raise TypeError(f"{type(self).__name__} has no field {next(iter(changes))}")
            return changed

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
            return f"{type(self).__name__}({fields})"


__all__ = [
    "TYPE_CHECKING", "Any", "Callable", "Collection", "Iterable", "Iterator", "Mapping", "NamedTuple",
    "Protocol", "Sequence", "cached_property", "contextmanager", "suppress",
]  # fmt: skip


def digest(*parts: str) -> str:
    """Hash some strings to hex. They are kept apart so that ("ab", "c") differs from ("a", "bc")."""
    return digest_bytes("\0".join(parts).encode("utf-8", "surrogatepass"))


def digest_bytes(data: bytes) -> str:
    return sha256(data).hexdigest()


def hashed_session(client: str, session_id: str) -> str:
    """Give the only form in which a client's session id is stored or sent."""
    return digest("session", client, session_id)[:32]


class _Defaults:
    """What the C scanner reads from a `JSONDecoder`."""

    object_hook = object_pairs_hook = array_hook = None  # the last since Python 3.15
    parse_int, parse_float, parse_constant = int, float, float

    def __init__(self, strict: bool) -> None:
        self.strict = strict


_scanners: dict[bool, Any] = {}


def load_json(data: str | bytes, *, strict: bool = True) -> Any:
    """Do as `json.loads`. What the C scanner refuses goes to `json` itself, so the errors are its own."""
    try:
        text = (data if isinstance(data, str) else data.decode()).strip(" \t\r\n")
        if strict not in _scanners:
            _scanners[strict] = __import__("_json").make_scanner(_Defaults(strict))
        value, end = _scanners[strict](text, 0)
        if end == len(text):
            return value
    except Exception:
        pass
    import json

    return json.loads(data, strict=strict)


def dump_json(value: Any, *, ensure_ascii: bool = True) -> str:
    """Do as `json.dumps`, to which goes whatever the C encoder refuses."""
    try:
        fast = __import__("_json")
        quote = fast.encode_basestring_ascii if ensure_ascii else fast.encode_basestring
        return "".join(fast.make_encoder({}, None, quote, None, ": ", ", ", False, False, True)(value, 0))
    except Exception:
        import json

        return json.dumps(value, ensure_ascii=ensure_ascii)
