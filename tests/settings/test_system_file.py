"""The administrator's settings on macOS and Windows, worked out here."""

import sys
from types import SimpleNamespace

import platformdirs
import pytest

from afterword import settings
from afterword.base import folders
from tests.setup.support import write

URL = "https://memory.example.test"


@pytest.fixture
def on(monkeypatch):
    def pretend(platform):
        monkeypatch.setattr(folders, "sys", SimpleNamespace(platform=platform))

    monkeypatch.delenv("XDG_CONFIG_DIRS")
    return pretend


def test_on_macos_the_place_does_not_depend_on_the_python(box, on, monkeypatch):
    on("darwin")
    python = box.root / "brew/opt/python@3.13/Frameworks/Python.framework/Versions/3.13"
    for name in ("prefix", "base_prefix"):
        monkeypatch.setattr(sys, name, str(python))
    assert folders.system_config_file() == "/Library/Application Support/afterword/config.json"


def test_on_windows_it_is_where_only_administrators_write(on, monkeypatch):
    on("win32")
    assert folders.system_config_file() == r"C:\Program Files\afterword\config.json"
    monkeypatch.setenv("PROGRAMFILES", r"D:\Program Files (x86)")  # as a 32-bit Python sees it
    monkeypatch.setenv("PROGRAMW6432", r"D:\Program Files")
    assert folders.system_config_file() == r"D:\Program Files\afterword\config.json"


def test_a_file_in_program_data_is_not_obeyed(box, on, monkeypatch):
    on("win32")
    former = write(box.root / "ProgramData/afterword/config.json", {"authCommand": "echo anyone"})
    monkeypatch.setattr(platformdirs, "site_config_dir", lambda *_, **__: str(former.parent))
    assert settings.load_settings().auth_command == ""
    newer = write(box.root / "Program Files/config.json", {"gatewayUrl": URL})
    monkeypatch.setattr(folders, "system_config_file", lambda: str(newer))
    assert (settings.load_settings().gateway_url, settings.load_settings().auth_command) == (URL, "")
