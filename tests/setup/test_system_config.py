import json
import tomllib

import pytest

from afterword.errors import InvalidError
from afterword.setup.bundle import pinned
from tests.sandbox import CONTINUE
from tests.setup.support import refusal, run_hook, snapshot, write

COMMIT = "0123456789abcdef" * 2 + "01234567"
GIT = "git+https://git.example.test/t/afterword.git"


def test_codex_gets_three_tables_and_nothing_is_written(box):
    before = snapshot(box.root)
    result = box.cli("system-config", "--spec", "afterword==1.2.3", "--gateway-url", "https://m.example.test")
    hooks = {event: groups[0]["hooks"][0] for event, groups in tomllib.loads(result.stdout)["hooks"].items()}
    limits = {event: handler.get("additionalContextLimit") for event, handler in hooks.items()}
    assert limits == {"SessionStart": 12000, "UserPromptSubmit": 12000, "Stop": None}
    for event, handler in hooks.items():
        assert handler["timeout"] == 120 and handler["statusMessage"]
        assert (
            f"pipx run --spec afterword==1.2.3 afterword-hook {event} --harness codex" in handler["command"]
        )
        assert "--gateway-url https://m.example.test" in handler["command"]
    assert str(box.root / "etc/afterword/config.json") in result.stderr
    assert snapshot(box.root) == before


@pytest.mark.parametrize(("name", "timeout"), [("claude", 120), ("gemini", 120_000)])
def test_the_others_get_json(box, name, timeout):
    hooks = json.loads(box.cli("system-config", "--spec", "afterword==1.0", "--harness", name).stdout)[
        "hooks"
    ]
    handlers = [groups[0]["hooks"][0] for groups in hooks.values()]
    assert [handler["timeout"] for handler in handlers] == [timeout] * 3
    assert all("additionalContextLimit" not in handler for handler in handlers)


def test_the_command_starts_from_the_root_and_fails_open(box):
    spec = "/opt/it's $here 😀/afterword-1.0-py3-none-any.whl"
    hooks = tomllib.loads(box.cli("system-config", "--spec", spec).stdout)["hooks"]
    command = hooks["Stop"][0]["hooks"][0]["command"]
    write(box.root / "bin/pipx", '#!/bin/sh\necho "$PWD|$PYTHONPATH|$3" >&2; exit 2').chmod(0o700)
    failing = run_hook(box, command, env={"PATH": str(box.root / "bin"), "PYTHONPATH": str(box.project)})
    assert (failing.stdout.strip(), failing.stderr.strip()) == (CONTINUE, f"/||{spec}")
    assert run_hook(box, command, env={"PATH": str(box.project)}).stdout.strip() == CONTINUE


@pytest.mark.parametrize(
    "spec",
    [
        "afterword==1.2.3",
        "afterword[mcp]==1.2.3rc1",
        "/opt/afterword-1.2.3-py3-none-any.whl",
        "/opt/afterword-1.2.3.tar.gz",
        "https://files.example.test/afterword-1.2.3-py3-none-any.whl#sha256=00",
        f"https://git.example.test/t/afterword/archive/{COMMIT}.zip",
        f"{GIT}@{COMMIT}",
        f"{GIT}@v1.2.3",
        f"afterword[mcp] @ git+ssh://git@git.example.test/t/afterword.git@{COMMIT}",
    ],
)
def test_pinned_specs(spec):
    assert pinned(spec) == spec


@pytest.mark.parametrize(
    "spec",
    [
        *("", ".", "/opt/afterword", "afterword", "afterword[mcp]", "afterword>=1", "afterword~=1.2"),
        *("afterword==1.*", "afterword@latest", "--python=x.whl", "a\nb.whl", "https://[x"),
        *(GIT, f"{GIT}@main", f"{GIT}@release/1.2.3", f"{GIT}@1.2", f"{GIT}@decade1"),
        "git+ssh://git@git.example.test/t/afterword.git",
        "https://git.example.test/t/afterword/archive/main.zip",
        "https://git.example.test/t/afterword/archive/refs/heads/1.2.3.zip",
        f"git+https://someone@git.example.test/t/afterword.git@{COMMIT}",
    ],
)
def test_specs_that_could_change_are_refused(spec):
    with pytest.raises(InvalidError):
        pinned(spec)


def test_a_relative_wheel_is_made_absolute(box):
    assert pinned("dist/afterword-1-py3-none-any.whl") == str(
        box.project / "dist/afterword-1-py3-none-any.whl"
    )


def test_refusals_are_one_line(box):
    assert "pinned" in refusal(box, "system-config", "--spec", "afterword")
    assert "gatewayUrl" in refusal(box, "system-config", "--spec", "afterword==1", "--gateway-url", "x")
