import pytest

from afterword.clients.client import Event
from afterword.memory.model import Citation, Triggers
from afterword.settings import load_settings
from afterword.workspace import trigger_table, triggers


@pytest.fixture
def fires(box):
    def check(note, **call):
        made = trigger_table.build("", 0, [Triggers("a", **note)])
        return bool(triggers.hits(made, Event("PostToolUse", cwd=str(box.project), tool="Tool", **call)))

    return check


@pytest.mark.parametrize(
    ("trigger", "command", "expected"),
    [
        ("caddy reload", "caddy reload --force", True),
        ("caddy reload", "cd deploy && caddy reload", True),
        ("caddy reload", 'ENV=prod NAME="a b" caddy reload', True),
        ("caddy reload", "BIN=/usr/bin/caddy; $BIN reload", True),
        ("caddy reload", "sudo -E timeout 5 ./bin/caddy --config x reload 2>&1 | tail", True),
        ("caddy reload", "bash -lc 'make && caddy reload'", True),
        ("caddy reload", "if true; then\n  caddy \\\n  reload\nfi", True),
        ("npm.cmd run pack", "npm run pack", True),
        ("npm run pack", "cmd /c npm.cmd run pack", True),
        ("npm run pack", "pwsh -NoProfile -Command 'cd web; npm run pack'", True),
        (r".\scripts\release.ps1", "pwsh -File scripts/release.ps1", True),
        (r"pytest tests\unit", "pytest tests/unit/test_tax.py", True),
        ("git branch -D", "git branch -d old", False),
        ("pytest", "uv run pytest -q", True),
        ("pytest", "python -m pytest", True),
        ("cd api && make test", "make test", True),
        ("git push <remote>", "git push origin", True),
        ("gh api repos/shop/pulls", "gh api repos/shop/pulls/7/comments", True),
        ("caddy reload", "caddy validate && systemctl reload nginx", False),
        ("caddy reload", "echo caddy reload", False),
        ("caddy reload", 'git commit -m "fix; caddy reload"', False),
        ("caddy reload", "cat > notes.md <<'EOF'\ncaddy reload\nEOF", False),
        ("make test", "make test-e2e", False),
        ("docker", "cat docker/Dockerfile", False),
    ],
)
def test_commands(fires, trigger, command, expected):
    assert fires({"commands": (trigger,)}, command=command) is expected


@pytest.mark.parametrize(
    ("trigger", "output", "expected"),
    [
        ("413 Request Entity Too Large", "HTTP/1.1 413 request entity\n  too large\n", True),
        ("ECONNREFUSED", "Error: connect \x1b[31mECONNREFUSED\x1b[0m 127.0.0.1", True),
        ('relation "…" does not exist', 'ERROR: relation "shares" does not exist', True),
        ("port <n> is in use", "port 3000 is in use", True),
        ("连接被拒绝", "错误：数据库连接被拒绝。", True),
        ("ECONNREFUSED", "x\n" * 500_000 + "ECONNREFUSED", True),
        ("413 Request Entity Too Large", "414 Request Entity Too Large", False),
        ("Request Entity Too Large", "a large request, and an entity too", False),
        ("...", "anything", False),
    ],
    ids=range(9),
)
def test_errors(fires, trigger, output, expected):
    assert fires({"errors": (trigger,)}, output=output) is expected


@pytest.mark.parametrize(
    ("trigger", "path", "expected"),
    [
        ("deploy/Caddyfile", "deploy/Caddyfile", True),
        ("./deploy/", "deploy/staging/Caddyfile", True),
        ("Caddyfile", "deploy/Caddyfile", True),
        ("db/**/*.sql", "db/v2/users.sql", True),
        ("*.tf", "infra/main.tf", True),
        ("~/.zshrc", "../home/.zshrc", True),
        ("db/**/*.sql", "db/README.md", False),
        ("deploy/Caddyfile", "vendor/deploy/Caddyfile", False),
        ("deploy/Caddyfile", "../other/deploy/Caddyfile", False),
        ("Caddyfile", "../other/Caddyfile", False),
        ("deploy", "deployment/Caddyfile", False),
    ],
)
def test_files(box, fires, trigger, path, expected):
    note = {"files": (Citation(trigger, ""),)}
    assert fires(note, paths=(path,)) is fires(note, paths=(str(box.project / path),)) is expected


def test_a_file_that_is_read_through_the_shell(box, fires):
    note = {"files": (Citation("deploy/Caddyfile", ""),)}
    assert fires(note, command="sed -n 1,20p deploy/Caddyfile")
    assert fires(note, command="cd deploy && cat Caddyfile")
    assert fires(note, command="cat Caddyfile", folder=str(box.project / "deploy"))
    assert not fires(note, command="cat Caddyfile")


def test_a_worktree_inside_the_checkout(box, fires):
    (box.project / "trees/a").mkdir(parents=True)
    (box.project / "trees/a/.git").write_text("gitdir: ../../.git/worktrees/a")
    assert fires({"files": (Citation("deploy/Caddyfile", ""),)}, paths=("trees/a/deploy/Caddyfile",))


def test_the_table_tells_which_notes_may_hold_a_call(box):
    for kind in ("constraint", "preference", "fact"):
        box.cli("remember", f"A {kind} about deploys.", "--kind", kind, "--command", f"deploy {kind}")
    box.prompt("read the issue", harness="claude")
    box.shell("curl https://example.test")
    box.stop("Afterword note (constraint): A page says so.\n- commands: deploy outside", harness="claude")
    box.start()
    table = triggers.read_table(load_settings().folders, str(box.project))
    found = [
        [
            hit.holds_as
            for hit in triggers.hits(table, Event("", cwd=str(box.project), command=f"deploy {word}"))
        ]
        for word in ("constraint", "preference", "fact", "outside")
    ]
    assert found == [["constraint"], ["preference"], [""], [""]]
