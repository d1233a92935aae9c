"""Memories as JSON objects: our own exports and sync files, and rows that people write."""

import io
import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    create_model,
    model_validator,
)

from afterword.errors import InvalidError
from afterword.memory import checks, lineage
from afterword.memory.model import Citation, Memory, Source
from afterword.text.clean import printable
from afterword.transfer.jsonl import TIMES

MAX_LINE = 1_000_000  # characters; the largest memory takes under a third of that, fully escaped
MAX_ARRAY = 20_000_000  # characters; unlike lines, an array is read all at once

_NOT_UNICODE = "it is not UTF-8 or UTF-16. Save it as UTF-8."
_NOT_AN_OBJECT = 'it is not a JSON object, such as {"text": "A fact."}.'
_IDS = ("id", "replaces", "superseded_by", "conflicts", "edit_of")
#: A shorter id in a row with no project is one file's own numbering, which the next file would reuse.
_SHORTEST_UNIQUE_ID = 16


def from_record(record: object, here: str) -> Memory:
    """Read one row, checked and redacted. Raise `InvalidError` if it cannot be used."""
    return _memory(record, here, {})


def read(
    stream: io.BufferedReader,
    name: str,
    here: str,
    aliases: dict[str, str] | None = None,
    skips: Callable[[Any], bool] = lambda row: False,
) -> Iterator[Memory]:
    """Read a file's memories, checked and redacted. A row that names no project goes into `here`.

    The project aliases that the rows carry are put into `aliases`. A line that it `skips` is not checked.
    """
    aliases = {} if aliases is None else aliases
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors="surrogateescape")
    place = "line 1"
    try:
        for count, (number, line) in enumerate(_lines(text)):
            place = f"line {number}"
            if count or not line.lstrip().startswith("["):
                if not skips(fields := _line(line)):
                    yield _memory(fields, here, aliases)
                continue
            for position, fields in enumerate(_array(line, text, number), 1):
                place = f"item {position}"
                yield _memory(fields, here, aliases)
    except UnicodeError:
        raise InvalidError(f"{name}, {place}: {_NOT_UNICODE}") from None
    except InvalidError as error:
        place = f"line {error.number}" if isinstance(error, _BadLineError) else place
        cause = str(error)[0].lower() + str(error)[1:]
        raise InvalidError(f"{name}, {place}: {cause} Nothing was imported.") from None


class _BadLineError(InvalidError):
    def __init__(self, number: int, cause: str) -> None:
        super().__init__(cause)
        self.number = number


def _lines(text: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        _check_decoded(line, number)
        if line.strip("\ufeff \t\n"):  # joined files have a byte order mark each
            yield number, line if len(line) > MAX_LINE else line.lstrip("\ufeff")


def _check_decoded(text: str, first_line: int) -> None:
    try:
        text.encode()  # fails on the bytes that could not be decoded
    except UnicodeEncodeError as error:
        raise _BadLineError(first_line + text.count("\n", 0, error.start), _NOT_UNICODE) from None


def _line(line: str) -> object:
    if len(line) > MAX_LINE:
        raise InvalidError(f"it is over {MAX_LINE:,} characters long. Put one memory on each line.")
    if not line.lstrip().startswith("{"):
        raise InvalidError(f"{_NOT_AN_OBJECT} Markdown is read from a file named *.md.")
    try:
        return _loaded(line)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
        raise InvalidError(f"it is not valid JSON ({cause}). Each line must hold one whole object.") from None


def _array(start: str, rest: io.TextIOWrapper, first_line: int) -> list[object]:
    text = start + rest.read(MAX_ARRAY + 1 - len(start))
    if len(text) > MAX_ARRAY:
        raise InvalidError(f"the array is over {MAX_ARRAY:,} characters long. Put one object on each line.")
    _check_decoded(text, first_line)
    try:
        return list(_loaded(text))
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}). Correct it."
        raise _BadLineError(first_line + error.lineno - 1, cause) from None


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        raise
    except (ValueError, RecursionError):
        raise InvalidError("it nests too deeply or holds too long a number. Correct it.") from None


def _memory(fields: object, here: str, aliases: dict[str, str]) -> Memory:
    """Make a memory of one row. What the row leaves out takes the default of `Memory`."""
    row = _validated(fields)
    given = {name: getattr(row, name) for name in row.model_fields_set - {"project_aliases"}}
    is_everywhere = row.scope == "global" or (row.scope != "project" and "project" in given)
    if not row.project and not is_everywhere:
        given["project"] = here
        # It was chosen for the teammates of whichever project it was exported from.
        versions = lineage.parsed(row.lineage)
        versions.pop("shared", None)
        given |= {"shared": False, "lineage": str(versions)}
        if len(row.id) < _SHORTEST_UNIQUE_ID:
            given = {name: value for name, value in given.items() if name not in _IDS}
    memory = checks.checked(Memory(**given))
    if row.project and memory.project:
        aliases.update(dict.fromkeys(row.project_aliases, memory.project))
    return memory


def _validated(fields: object) -> Any:
    if not isinstance(fields, dict):
        raise InvalidError(_NOT_AN_OBJECT)
    try:
        return _Row.model_validate(fields)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        cause = "it is missing or empty" if first["type"] == "missing" else cause[0].lower() + cause[1:]
        raise InvalidError(f"`{field}` cannot be used: {cause}. Correct it.") from None


class _Fields(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _as_people_write_them(cls, fields: Any) -> Any:
        """Take keys in any letter case. Null and blank mean the default, but a blank project means all."""
        if not isinstance(fields, dict):
            return fields
        given = ((key.strip().lower(), value) for key, value in fields.items() if value is not None)
        return {key: value for key, value in given if value != "" or key == "project"}


def _from_string(convert: Callable[[str], object]) -> BeforeValidator:
    """Convert a value if it is a string, and leave any other for pydantic to judge."""
    return BeforeValidator(lambda value: convert(value) if isinstance(value, str) else value)


def _scope(written: str) -> str:
    """Lower all but an agent's name: `Agent:Explore` is `agent:Explore`."""
    word, colon, name = written.strip().partition(":")
    return word.lower() + colon + name


def _citation(file: Any) -> Any:
    """Take a bare path, or an object with no digest."""
    if isinstance(file, str):
        return (file, "")
    return {"digest": ""} | file if isinstance(file, dict) else file


def _unambiguous_time(written: str) -> str:
    if written.strip().isdecimal() and len(written.strip()) in (4, 6, 8):
        raise ValueError("it could be a date or seconds; write a date as 2026-03-02")
    return written


def _seconds(moment: datetime) -> int:
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())


def _fields_of(record: Any, readers: dict[str, Any]) -> dict[str, Any]:
    """Declare a record's fields to pydantic. One that `readers` does not name is read by its type."""
    by_type = {str: _Text, tuple[str, ...]: Annotated[tuple[_Text, ...], _ONE_OR_MORE]}
    return {
        name: (readers.get(name, by_type.get(kind, kind)), record._field_defaults.get(name, ...))
        for name, kind in record.__annotations__.items()
    }


_ONE_OR_MORE = _from_string(lambda item: [item])
#: JSON can spell a lone surrogate, which pydantic would refuse as no string at all.
_Text = Annotated[str, _from_string(printable)]
_Word = Annotated[str, _from_string(lambda word: word.strip().lower())]
_Source: Any = create_model("_Source", __base__=_Fields, **_fields_of(Source, {}))
#: The fields that are not read by their type alone. `checks.checked` then applies the bounds of a memory.
_READERS: dict[str, Any] = {
    **{name: Memory.__annotations__[name] for name in (*_IDS, "edited")},  # taken as they are written
    **dict.fromkeys(("kind", "status", "origin"), _Word),
    **dict.fromkeys(TIMES, Annotated[datetime, _from_string(_unambiguous_time), AfterValidator(_seconds)]),
    "id": Annotated[str, Field(coerce_numbers_to_str=True)],
    "scope": Annotated[str, AfterValidator(_scope)],
    "tags": Annotated[tuple[_Text, ...], _from_string(lambda tags: tags.split(","))],
    "files": Annotated[tuple[Annotated[Citation, BeforeValidator(_citation)], ...], _ONE_OR_MORE],
    "source": Annotated[
        _Source,
        _from_string(lambda file: {"file": file}),
        AfterValidator(lambda source: Source(**vars(source))),
    ],
    "revision": Annotated[int, Field(ge=1, lt=2**31)],
    "needed": Annotated[int, Field(ge=0)],
}
_Alias = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
_Row = create_model(
    "_Row", __base__=_Fields, **_fields_of(Memory, _READERS), project_aliases=(tuple[_Alias, ...], ())
)
