"""The record of what `install` put in one harness's home. The clients' own files have no room for markers."""

from pathlib import Path, PureWindowsPath
from typing import Literal

from pydantic import BaseModel, ValidationError, field_validator

from afterword.errors import InvalidError
from afterword.setup.install import changes

PATH = "afterword/manifest.json"  # in the home


class Manifest(BaseModel):
    format: Literal[1] = 1
    files: dict[str, str] = {}  # path in the home: SHA-256
    created_hooks_file: bool = False
    #: The "hooks" table and the events that the user had left empty. Uninstalling keeps them.
    found_empty: list[str] = []

    @field_validator("files")
    @classmethod
    def _inside_the_home(cls, files: dict[str, str]) -> dict[str, str]:
        paths = map(PureWindowsPath, files)  # which splits at both kinds of slash
        if any(path.anchor or ".." in path.parts for path in paths):
            raise ValueError("a path leads out of the home")
        return files

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"


def load(home: Path) -> Manifest | None:
    data = changes.read(home / PATH)
    try:
        return None if data is None else Manifest.model_validate_json(data)
    except ValidationError:
        raise InvalidError(
            f"{home / PATH} is damaged, or from a newer Afterword. Upgrade, or delete it and run "
            "`afterword install`."
        ) from None
