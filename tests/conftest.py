import os

import pytest
from hypothesis import HealthCheck, settings

from tests.sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SETTING_PREFIXES = ("AFTERWORD_", "AMP_MEMORY_", "CLAUDE", "CODEX_", "GEMINI_", "XDG_")


@pytest.fixture(autouse=True)
def box(tmp_path_factory, monkeypatch):
    """Every test gets a home and a project folder of its own, and none of the caller's settings."""
    sandbox = Sandbox(tmp_path_factory.mktemp("box"))
    for name in list(os.environ):
        if name.startswith(SETTING_PREFIXES):
            monkeypatch.delenv(name)
    for name, folder in sandbox.places.items():
        monkeypatch.setenv(name, folder)
    monkeypatch.chdir(sandbox.project)
    return sandbox
