"""Add to a client's JSON file, and take that out again, leaving every other byte as it was."""

import codecs
from collections.abc import Callable
from pathlib import Path
from typing import Any

from afterword.clients.settings_file import lookup
from afterword.errors import ConflictError, InvalidError
from afterword.setup.install import changes
from afterword.setup.install.json_text import JsonText
from afterword.setup.onboarding.record import Addition


class JsonFile:
    """Edits stay in memory until `save`."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)
        self._before = changes.read(self._path)
        self._goes = False
        try:
            text = (self._before or b"").decode("utf-8-sig")
            self.json = JsonText(
                text if text.strip() else "{}\n", takes_comments=True, takes_last_commas=True
            )
        except (ValueError, RecursionError):
            raise InvalidError(f"{path} is not JSON in UTF-8. Correct it and try again.") from None

    def add(self, addition: Addition) -> None:
        """Also notes in the addition how much of its place was there."""
        place, value = addition.place, addition.value
        addition.found = int(self._before is not None)
        for depth, key in enumerate(place):
            if key in self._container(place[:depth], dict):
                addition.found += 1
            else:
                self.json.append(place[:depth], {} if depth < len(place) - 1 else type(value)(), key)
        if isinstance(value, dict):
            self.json.replace(place, value)
        else:
            self._container(place, list)
            for item in value:
                self.json.append(place, item)

    def remove(self, addition: Addition) -> None:
        """What was made only to hold it goes too, if it is now empty."""
        place, held = addition.place, lookup(self.json.value, *addition.place)
        if isinstance(addition.value, dict) and held is not None:
            self.json.remove(place)
        elif isinstance(held, list):
            ours = {item: index for index, item in enumerate(held) if item in addition.value}
            for index in sorted(ours.values(), reverse=True):
                self.json.remove((*place, index))
        for depth in range(len(place), max(addition.found, 1) - 1, -1):
            if lookup(self.json.value, *place[:depth]) in ({}, []):
                self.json.remove(place[:depth])
        is_ours = not addition.found and self.json.text.strip() == "{}" and not self._path.is_symlink()
        self._goes = is_ours or self._before is None

    def save(self, then: Callable[[], None] = lambda: None) -> None:
        """If `then` fails, the file is put back."""
        bom = codecs.BOM_UTF8 if (self._before or b"").startswith(codecs.BOM_UTF8) else b""
        change = changes.Change(
            self._path, self._before, None if self._goes else bom + self.json.text.encode()
        )
        if change.after != change.before and changes.is_read_only(self._path):
            raise ConflictError(f"{self._path} is read-only. Make it writable and try again.")
        changes.apply([change] if change.after != change.before else [], then)

    def _container(self, place: tuple[str, ...], kind: type) -> Any:
        if not isinstance(held := lookup(self.json.value, *place), kind):
            what, wanted = ".".join(place) or "the content", "an object" if kind is dict else "an array"
            raise InvalidError(f"In {self._path}, {what} is not {wanted}. Correct it and try again.")
        return held
