"""The one editor of other programs' JSON files. It leaves every other byte as it was."""

import codecs
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from afterword.clients.config import STRING_OR_COMMENT, lookup, without_comments, without_last_commas
from afterword.errors import AfterwordError, ConflictError, InvalidError
from afterword.setup import changes
from afterword.setup.changes import Change

Json = dict[str, Any]
Place = tuple[str | int, ...]  # keys and indexes, from the root

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*,")
_INDENT = re.compile(r'\n([ \t]+)"')


class JsonFile:
    """A file that may be missing or blank. Edits to `json` stay in memory, and `planned` gives their sum."""

    def __init__(
        self, path: Path, blank: Json, *, takes_comments: bool = True, takes_last_commas: bool = True
    ) -> None:
        self.path, self.before = path, changes.read(path)
        self.has_bom = (self.before or b"").startswith(codecs.BOM_UTF8)
        self.keeps_bom = True
        self._is_deleted = False
        try:
            text = (self.before or b"").decode("utf-8-sig")
            self._original = text if text.strip() else json.dumps(blank, indent=2) + "\n"
            self.json = JsonText(
                self._original, takes_comments=takes_comments, takes_last_commas=takes_last_commas
            )
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at line {error.lineno}"
            if not takes_last_commas:
                cause += (
                    "; trailing commas count" if takes_comments else "; comments and trailing commas count"
                )
            raise self.unusable(f"is not plain JSON ({cause})") from None
        except (ValueError, RecursionError):
            raise self.unusable("is not UTF-8 JSON of a usable depth") from None

    def add(self, place: tuple[str, ...], value: Json | list[Any]) -> int:
        """Put an object at `place`, or a list's items in the array there, making any missing key.

        Returns how many of the file and the keys were there: 2 for ("a", "b") in `{"a": {}}`.
        """
        found = int(self.before is not None)
        for depth, key in enumerate(place):
            if key in self._container(place[:depth], dict):
                found += 1
            else:
                self.json.append(place[:depth], {} if depth < len(place) - 1 else type(value)(), key)
        if isinstance(value, dict):
            self.json.replace(place, value)
        else:
            self._container(place, list)
            for item in value:
                self.json.append(place, item)
        return found

    def take_out(self, place: tuple[str, ...], value: Json | list[str], found: int) -> None:
        """Undo an `add` that returned `found`. The keys and the file that it made go too, if now empty."""
        held = lookup(self.json.value, *place)
        if isinstance(value, dict) and held is not None:
            self.json.remove(place)
        elif isinstance(held, list):
            ours = {item: index for index, item in enumerate(held) if item in value}
            for index in sorted(ours.values(), reverse=True):
                self.json.remove((*place, index))
        for depth in range(len(place), max(found, 1) - 1, -1):
            if lookup(self.json.value, *place[:depth]) in ({}, []):
                self.json.remove(place[:depth])
        if not found and self.json.text.strip() == "{}":
            self.delete()

    def delete(self) -> None:
        """Plan to delete the file. A link stays, since the user made it."""
        self._is_deleted = not self.path.is_symlink()

    def planned(self, if_read_only: AfterwordError | None = None) -> list[Change]:
        """Return the change that the edits add up to, if any. Refuses to change a read-only file."""
        bom = codecs.BOM_UTF8 if self.has_bom and self.keeps_bom else b""
        if self._is_deleted:
            after = None
        elif self.json.text == self._original and bool(bom) == self.has_bom:
            after = self.before
        else:
            after = bom + self.json.text.encode()
        if after == self.before:
            return []
        if changes.is_read_only(self.path):
            raise if_read_only or ConflictError(f"{self.path} is read-only. Make it writable and try again.")
        return [Change(self.path, self.before, after, emptied=self.json.text.encode())]

    def unusable(self, cause: str) -> InvalidError:
        return InvalidError(f"{self.path} {cause}. Correct it and try again.")

    def _container(self, place: tuple[str, ...], kind: type) -> Any:
        if not isinstance(held := lookup(self.json.value, *place), kind):
            what, wanted = ".".join(place) or "the content", "an object" if kind is dict else "an array"
            raise InvalidError(f"In {self.path}, {what} is not {wanted}. Correct it and try again.")
        return held


class _Item(NamedTuple):
    key: str | int
    start: int  # of its key, in an object
    value_start: int
    end: int


class JsonText:
    """Raises `ValueError` unless the text is JSON. `remove` undoes `append`, and no edit drops a comment."""

    def __init__(self, text: str, *, takes_comments: bool = False, takes_last_commas: bool = False) -> None:
        self._takes_comments, self._takes_last_commas = takes_comments, takes_last_commas
        self._set(text)
        indent = _INDENT.search(self._plain)
        self._indent = indent[1] if indent else "  "
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._is_one_line = bool(self.value) and "\n" not in text.strip()

    def append(self, place: Place, value: Any, key: str | None = None) -> None:
        """Add an item to an array or, with a key, to an object."""
        start, end = self._span(place)
        items = self._items(start)
        label = "" if key is None else json.dumps(key) + ": "
        item = self._line_start(len(place) + 1) + label + self._written(value, len(place) + 1)
        last = items[-1].end if items else start + 1
        comma = self._after_comma(last)
        comments = self._comments(comma or last, end)
        after = comments[-1].end() if comments else comma or last  # a comment stays beside what it is about
        if comma:
            self._set(self.text[:after] + item + "," + self.text[after:])
        elif items or comments:
            self._set(self.text[:last] + "," * bool(items) + self.text[last:after] + item + self.text[after:])
        else:
            self._splice(start + 1, end - 1, item + self._line_start(len(place)))

    def replace(self, place: Place, value: Any) -> None:
        self._splice(*self._span(place), self._written(value, len(place)))

    def remove(self, place: Place) -> None:
        start, end = self._span(place[:-1])
        items = self._items(start)
        index = _index(items, place[-1])
        comma = self._after_comma(items[index].end)
        if index and comma:
            self._splice(self._after_comma(items[index - 1].end), comma, "")
        elif index:
            self._splice(items[index - 1].end, items[index].end, "")
        elif len(items) > 1:
            self._splice(items[0].start, items[1].start, "")
        else:
            self._splice(start + 1, (comma or items[0].end) if self._comments(start, end) else end - 1, "")

    def _set(self, text: str) -> None:
        self.text = text
        self._bare = without_comments(text) if self._takes_comments else text
        self._plain = without_last_commas(self._bare) if self._takes_last_commas else self._bare
        self.value: Any = json.loads(self._plain, parse_constant=_refuse_constant)

    def _splice(self, start: int, end: int, text: str) -> None:
        """Put the text in place of this span, after the span's comments."""
        kept, rest = "", text + self.text[end:]
        comments = self._comments(start, end)
        for comment in comments:
            before = self.text[start : comment.start()]
            kept += before[len(before.rstrip()) :] + comment[0]
        if comments and comments[-1][0].startswith("//") and not rest.startswith(("\r", "\n")):
            kept += self._newline
        self._set(self.text[:start] + kept + rest)

    def _comments(self, start: int, end: int) -> list[re.Match[str]]:
        return [found for found in STRING_OR_COMMENT.finditer(self.text, start, end) if found[1]]

    def _line_start(self, depth: int) -> str:
        return "" if self._is_one_line else self._newline + self._indent * depth

    def _written(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=None if self._is_one_line else self._indent)
        return text.replace("\n", self._line_start(depth))

    def _span(self, place: Place) -> tuple[int, int]:
        start, end = self._after_space(0), len(self._plain.rstrip())
        for key in place:
            items = self._items(start)
            _, _, start, end = items[_index(items, key)]
        return start, end

    def _items(self, start: int) -> list[_Item]:
        """List the members of the array or object that opens at `start`."""
        items: list[_Item] = []
        position = self._after_space(start + 1)
        while self._plain[position] not in "]}":
            key: str | int = len(items)
            value_start = position
            if self._plain[start] == "{":
                key, key_end = _DECODER.raw_decode(self._plain, position)
                value_start = self._after_space(self._after_space(key_end) + 1)
            end = _DECODER.raw_decode(self._plain, value_start)[1]
            items.append(_Item(key, position, value_start, end))
            position = self._after_space(end)
            if self._plain[position] == ",":
                position = self._after_space(position + 1)
        return items

    def _after_comma(self, position: int) -> int:
        """Find the end of the comma that comes next, or return 0 if something else does."""
        comma = _COMMA.match(self._bare, position)
        return comma.end() if comma else 0

    def _after_space(self, position: int) -> int:
        space = _SPACE.match(self._plain, position)
        return space.end() if space else position


def _index(items: list[_Item], key: str | int) -> int:
    """Find an item. Of a repeated key the last counts, as it does in the clients."""
    return max(index for index, item in enumerate(items) if item.key == key)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
