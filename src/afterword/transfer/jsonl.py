"""Memories as JSON objects: what `export` writes, `import` reads and `--json` prints."""

import io
import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator, model_validator

from afterword.errors import InvalidError
from afterword.memory import checks
from afterword.memory.model import Citation, Memory, Source
from afterword.text.clean import printable

MAX_LINE = 1_000_000  # characters; the largest memory takes under a third of that, fully escaped
MAX_ARRAY = 20_000_000  # characters; unlike lines, an array is read all at once

_NOT_UNICODE = "it is not UTF-8 or UTF-16. Save it as UTF-8."
_NOT_AN_OBJECT = 'it is not a JSON object, such as {"text": "A fact."}.'
_TIMES = ("created_at", "updated_at", "promote_at", "expires_at")
_IDS = ("id", "replaces", "superseded_by", "conflicts", "edit_of")
#: A shorter id in a row with no project is one file's own numbering, which the next file would reuse.
_SHORTEST_UNIQUE_ID = 16


def iso_time(seconds: int) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z") if seconds else None


def to_record(memory: Memory) -> dict[str, Any]:
    return {
        "id": memory.id,
        **memory._asdict(),
        # `branch` only where there is one, so that a memory from 0.1.0 is exported as it was then.
        "source": {key: value for key, value in memory.source._asdict().items() if value or key != "branch"},
        "files": [file._asdict() for file in memory.files],
        **{name: iso_time(getattr(memory, name)) for name in _TIMES},
    }


def to_line(memory: Memory, *, with_project: bool, aliases: Sequence[str] = ()) -> bytes:
    """`aliases` lead to the memory's project. They ride on a row, as 0.1.0 refuses a line with no text."""
    record = to_record(memory) | ({"project_aliases": aliases} if aliases else {})
    # The scope `global` says "every project" by itself, but a subagent's scope does not.
    if not with_project and (memory.project or memory.scope == "global"):
        del record["project"]
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


def from_record(record: object, here: str) -> Memory:
    """Checked and redacted. Raises `InvalidError`."""
    return _row(record).memory(here, {})


def _printable(value: Any) -> Any:
    """JSON can spell a lone surrogate, which pydantic would refuse as no string at all."""
    return printable(value) if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


_Text = Annotated[str, BeforeValidator(_printable)]
_Word = Annotated[str, BeforeValidator(_lower)]


class _Fields(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _as_people_write_them(cls, fields: Any) -> Any:
        """Keys in any letter case. Null and blank mean the default, but a blank project means all."""
        if not isinstance(fields, dict):
            return fields
        given = ((key.strip().lower(), value) for key, value in fields.items() if value is not None)
        return {key: value for key, value in given if value != "" or key == "project"}


class _Source(_Fields):
    harness: _Text = ""
    host: _Text = ""
    session: _Text = ""
    turn: _Text = ""
    file: _Text = ""
    digest: _Text = ""
    branch: _Text = ""


class _Row(_Fields):
    """One line. What it leaves out takes the default of `Memory`."""

    text: _Text
    id: str = Field("", coerce_numbers_to_str=True)
    project: _Text = ""
    kind: _Word = ""
    topic: _Text = ""
    scope: str = ""
    status: _Word = ""
    origin: _Word = ""
    pinned: bool = False
    reviewed: bool = False
    private: bool = False
    forget_requested: bool = False
    author: _Text = ""
    tags: tuple[_Text, ...] = ()
    cues: tuple[_Text, ...] = ()
    source: _Source | None = None
    files: tuple[Citation, ...] = ()
    replaces: str = ""
    superseded_by: str = ""
    conflicts: tuple[str, ...] = ()
    created_at: datetime | None = None
    updated_at: datetime | None = None
    promote_at: datetime | None = None
    expires_at: datetime | None = None
    revision: int = Field(1, ge=1, lt=2**31)
    commands: tuple[_Text, ...] = ()
    errors: tuple[_Text, ...] = ()
    external: bool = False
    only_in: _Text = ""
    needed: int = Field(0, ge=0)
    edit_of: str = ""
    edited: tuple[str, ...] = ()
    retired_by: _Text = ""
    branch: _Text = ""
    path: _Text = ""
    project_aliases: tuple[Annotated[str, Field(pattern="^[0-9a-f]{32}$")], ...] = ()

    @field_validator("cues", "commands", "errors", mode="before")
    @classmethod
    def _one_is_a_list(cls, items: Any) -> Any:
        return [items] if isinstance(items, str) else items

    @field_validator("tags", mode="before")
    @classmethod
    def _commas_part_tags(cls, tags: Any) -> Any:
        return tags.split(",") if isinstance(tags, str) else tags

    @field_validator("files", mode="before")
    @classmethod
    def _a_path_will_do(cls, files: Any) -> Any:
        files = [files] if isinstance(files, str) else files
        if not isinstance(files, list):
            return files
        return [
            (file, "") if isinstance(file, str) else {"digest": ""} | file if isinstance(file, dict) else file
            for file in files
        ]

    @field_validator("source", mode="before")
    @classmethod
    def _a_name_is_a_file(cls, source: Any) -> Any:
        return {"file": source} if isinstance(source, str) else source

    @field_validator("scope")
    @classmethod
    def _lower_but_for_the_agents_name(cls, scope: str) -> str:
        word, colon, name = scope.strip().partition(":")
        return word.lower() + colon + name

    @field_validator(*_TIMES, mode="before")
    @classmethod
    def _digits_are_no_date(cls, moment: Any) -> Any:
        if isinstance(moment, str) and moment.strip().isdecimal() and len(moment.strip()) in (4, 6, 8):
            raise ValueError("it could be a date or seconds; write a date as 2026-03-02")
        return moment

    @field_validator(*_TIMES)
    @classmethod
    def _utc_unless_said(cls, moment: datetime) -> datetime:
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def memory(self, here: str, aliases: dict[str, str]) -> Memory:
        fields = {name: getattr(self, name) for name in self.model_fields_set - {"project_aliases"}}
        fields |= {name: int(fields[name].timestamp()) for name in _TIMES if name in fields}
        if self.source:
            fields["source"] = Source(**vars(self.source))
        is_everywhere = self.scope == "global" or (self.scope.startswith("agent:") and "project" in fields)
        if not self.project and not is_everywhere:
            fields["project"] = here
            if len(self.id) < _SHORTEST_UNIQUE_ID:
                fields = {name: value for name, value in fields.items() if name not in _IDS}
        memory = checks.checked(Memory(**fields))
        if self.project and memory.project:
            aliases.update(dict.fromkeys(self.project_aliases, memory.project))
        return memory


def read(
    stream: io.BufferedReader, name: str, here: str, aliases: dict[str, str] | None = None
) -> Iterator[Memory]:
    """A file's memories, checked and redacted. A row that names no project goes into `here`.

    The project aliases that the rows carry are put into `aliases`.
    """
    aliases = {} if aliases is None else aliases
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors="surrogateescape")
    place = "line 1"
    try:
        for count, (number, line) in enumerate(_lines(text)):
            place = f"line {number}"
            if count or not line.lstrip().startswith("["):
                yield _row(_line(line)).memory(here, aliases)
                continue
            for position, fields in enumerate(_array(line, text, number), 1):
                place = f"item {position}"
                yield _row(fields).memory(here, aliases)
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


def _row(fields: object) -> _Row:
    if not isinstance(fields, dict):
        raise InvalidError(_NOT_AN_OBJECT)
    try:
        return _Row.model_validate(fields)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        cause = "it is missing or empty" if first["type"] == "missing" else cause[0].lower() + cause[1:]
        raise InvalidError(f"`{field}` cannot be used: {cause}. Correct it.") from None
