"""The few names of `typing` that modules on the hook path use. Type checkers see the real ones.

Importing `typing`, and compiling a constructor for each of some forty named tuples, took a seventh of a
prompt hook's time.
"""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, NamedTuple, Protocol
else:
    from operator import itemgetter

    Any = Protocol = object

    class NamedTuple(tuple):
        def __init_subclass__(cls):
            cls._fields = cls.__match_args__ = tuple(cls.__annotations__)
            cls._field_defaults = {name: vars(cls)[name] for name in cls._fields if name in vars(cls)}
            for place, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(place)))

        def __new__(cls, *values, **named):
            if named or len(values) != len(cls._fields):
                defaults = cls._field_defaults
                try:
                    values += tuple(
                        [named.pop(n) if n in named else defaults[n] for n in cls._fields[len(values) :]]
                    )
                except KeyError:
                    values = ()
                if named or len(values) != len(cls._fields):
                    raise TypeError(f"{cls.__name__} takes the fields {', '.join(cls._fields)}")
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


__all__ = ["TYPE_CHECKING", "Any", "NamedTuple", "Protocol"]
