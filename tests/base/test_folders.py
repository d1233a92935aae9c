"""On macOS and Windows our folders are those of platformdirs, which is asked only in doubt."""

import os
import sys

import platformdirs
import pytest
from platformdirs import macos, windows

from afterword.base import folders

XDG = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


@pytest.fixture
def system(box, monkeypatch):
    """Pretend to be a system, and give the folders that platformdirs has there."""

    def pretend(name, **variables):
        for variable in ("AFTERWORD_HOME", "LOCALAPPDATA", *XDG):
            monkeypatch.delenv(variable, raising=False)
        for variable, folder in variables.items():
            monkeypatch.setenv(variable, str(box.home / folder))
        kind = {"darwin": macos.MacOS, "win32": windows.Windows}[name]
        monkeypatch.setattr(sys, "platform", name)
        monkeypatch.setattr(platformdirs, "PlatformDirs", kind)
        monkeypatch.setattr(windows, "get_win_folder", lambda _: str(box.home / "Local"))
        dirs = kind("afterword", appauthor=False)
        return dirs.user_config_dir, dirs.user_data_dir, os.path.join(dirs.user_state_dir, "state")

    return pretend


def test_macos_needs_no_library_by_default(system, monkeypatch):
    expected = system("darwin")
    monkeypatch.setitem(sys.modules, "platformdirs", None)
    assert folders.find() == expected


@pytest.mark.parametrize(
    ("name", "variables"),
    [
        ("darwin", {"XDG_DATA_HOME": "data"}),
        ("darwin", dict(zip(XDG, ("config", "data", "state"), strict=True))),
        ("win32", {"LOCALAPPDATA": "Local"}),
    ],
)
def test_a_variable_needs_no_library_once_our_folders_exist(system, monkeypatch, name, variables):
    expected = system(name, **variables)
    assert folders.find() == expected
    for folder in expected:
        os.makedirs(folder, exist_ok=True)
    monkeypatch.setitem(sys.modules, "platformdirs", None)
    assert folders.find() == expected


@pytest.mark.parametrize("variables", [{}, {"LOCALAPPDATA": "elsewhere"}])
def test_windows_itself_wins_over_a_missing_or_wrong_variable(system, variables):
    expected = system("win32", **variables)
    assert folders.find() == expected
