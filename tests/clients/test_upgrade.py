"""Each earlier release, installed as its README said and then upgraded as ours says, under the real Codex."""

import json
import shutil
import subprocess

import pytest

from afterword import __version__
from tests.clients import needs_clients
from tests.clients.drive import model_saw, no_network
from tests.clients.support import offline, programs, turn
from tests.clients.test_packaging import FACT, QUESTION, RELEASES, clients_alone
from tests.clients.test_turns import trust_everything
from tests.sandbox import BIN, REPOSITORY
from tests.setup.support import copy_repository

pytestmark = needs_clients


@pytest.mark.parametrize(
    ("version", "commit", "first_command"),
    [("0.1.0", "25ef40f", ["install"]), ("0.2.0", "f8e51c4", ["setup", "--yes"])],
)
def test_a_filled_store_and_trusted_hooks_outlast_an_upgrade(box, wheels, version, commit, first_command):
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip("needs this project's git history")
    (clone := box.root / "clone").mkdir()
    subprocess.run(["tar", "-x", "-C", clone], input=archive.stdout, check=True)
    path = f"{programs(box, 'pipx')}:{clients_alone(box, ['codex'])}:/usr/bin:/bin"
    env = {"PATH": path, "PIPX_DEFAULT_BACKEND": "pip", **offline(wheels)}

    def run(*argv, **options):
        result = box.run(*(no_network() or ()), *argv, env=env, timeout=900, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def afterword(*args, **options):
        return run(box.home / ".local/bin/afterword", *args, **options)

    def stored():
        return [json.loads(line) for line in afterword("export", "--all").splitlines()]

    def hooks():
        return json.loads((box.home / ".codex/hooks.json").read_text())["hooks"]

    run(BIN / "pipx", "run", "--spec", ".", "afterword", *first_command, cwd=clone)
    assert version in afterword("--version")
    rows = ({"text": f"Service number {number} listens on port {8000 + number}"} for number in range(500))
    afterword("import", "-", stdin="\n".join(map(json.dumps, rows)))
    afterword("remember", RELEASES, "--pin")
    afterword("forget", stored()[0]["id"])
    trusted = trust_everything(box).read_bytes()
    turn(box, "codex", f"Remember that {FACT}", trust_hooks=False)
    before, declared = stored(), hooks()

    shutil.rmtree(clone)
    uncached = ["--no-cache"] * (version == "0.1.0")
    run(
        BIN / "pipx",
        "run",
        *uncached,
        "--spec",
        ".",
        "afterword",
        "setup",
        "--yes",
        cwd=copy_repository(clone),
    )
    assert __version__ in afterword("--version")
    assert len(before) > 500
    assert [{key: new[key] for key in old} for old, new in zip(before, stored(), strict=True)] == before
    assert {event: hooks()[event][: len(groups)] for event, groups in declared.items()} == declared
    assert trusted in (box.home / ".codex/config.toml").read_bytes()
    session = turn(box, "codex", QUESTION, trust_hooks=False)
    assert model_saw(session, "quokka_round") and model_saw(session, RELEASES)
