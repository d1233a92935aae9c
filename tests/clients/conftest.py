import subprocess
import sys

import pytest

from tests.setup.support import copy_repository


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """A folder with our wheel and all that it needs, so that pipx and uv can work without a network."""
    folder = tmp_path_factory.mktemp("wheels")
    source = copy_repository(tmp_path_factory.mktemp("source"))
    command = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--wheel-dir",
        folder,
        f"{source}[postgres]",
        "pip",
        "hatchling",
    ]
    subprocess.run(command, check=True)
    return folder
