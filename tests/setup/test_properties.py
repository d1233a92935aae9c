"""What holds for any settings file, and wherever the installer is stopped."""

import errno
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword import clients
from afterword.errors import AfterwordError, ConflictError
from afterword.setup import bundle, changes, commands, installer, plan
from afterword.setup.hooks_file import entries
from tests.setup.support import group, hooks_file, snapshot, write

words = st.text(max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
groups = st.lists(st.lists(words, max_size=2).map(lambda texts: group(*texts)) | values, max_size=3)
events = st.sampled_from(["SessionStart", "Stop", "AfterAgent", "PostToolUse", "Other"])
layouts = st.fixed_dictionaries(
    {
        "indent": st.sampled_from([None, 0, 2, 4, "\t"]),
        "ensure_ascii": st.booleans(),
        "sort_keys": st.booleans(),
        "separators": st.sampled_from([(",", ":"), (", ", ": "), (" ,", " : ")]),
    }
)


@st.composite
def files(draw):
    content = draw(st.dictionaries(words, values, max_size=3))
    content |= draw(st.fixed_dictionaries({}, optional={"hooks": st.dictionaries(events, groups)}))
    text = json.dumps(content, **draw(layouts)) + draw(st.sampled_from(["", "\n"]))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode()


def planned(harness):
    return plan.install(harness, sys.executable, replace_npm=False)


def carry_out(one):
    changes.apply(one.changes)


@settings(max_examples=150)
@given(st.sampled_from(clients.NAMES), files())
def test_install_then_uninstall_gives_back_any_file_byte_for_byte(name, original):
    with tempfile.TemporaryDirectory() as home:
        harness = clients.get(name)._replace(home=lambda: home)
        path = write(Path(home, harness.hooks_file), original)
        carry_out(planned(harness))
        installed = list(entries(json.loads(path.read_bytes()), has_groups=harness.has_groups))
        ours = [entry.event for entry in installed if commands.is_ours(entry.command)]
        assert sorted(ours) == sorted(
            event for event, groups in bundle.wanted_groups(harness).items() for _ in groups
        )
        assert [e for e in installed if not commands.is_ours(e.command)] == list(
            entries(json.loads(original), has_groups=harness.has_groups)
        )
        assert planned(harness).changes == []
        carry_out(plan.uninstall(harness))
        assert path.read_bytes() == original


def test_a_repeated_key_means_its_last_value(box):
    path = write(hooks_file(box, "claude"), '{"hooks": 1, "hooks": {"Stop": 2, "Stop": []}}')
    carry_out(planned(clients.get("claude")))
    assert len(json.loads(path.read_text())["hooks"]["Stop"]) == 1


def test_a_concurrent_edit_survives(box, monkeypatch):
    path = write(hooks_file(box, "claude"), {"model": "x"})
    one = planned(clients.get("claude"))
    monkeypatch.setattr(os, "fsync", lambda _: write(path, {"model": "theirs"}))
    with pytest.raises(ConflictError, match="another program"):
        changes.apply([*one.backups, *one.changes])
    assert json.loads(path.read_text()) == {"model": "theirs"}
    assert list(path.parent.iterdir()) == [path]


#: Dies, with no clean-up, just before the nth call that changes the disk.
KILLED = """
import os, signal, sys
from afterword import clients
from afterword.setup import changes, plan
harness, left = clients.get("codex"), int(sys.argv[2])
def count(event, args):
    global left
    creates = event == "open" and args[2] & os.O_CREAT
    if creates or event in ("os.rename", "os.remove", "os.mkdir", "os.chmod"):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
if sys.argv[1] == "install":
    one = plan.install(harness, sys.executable, replace_npm=False)
else:
    one = plan.uninstall(harness)
sys.addaudithook(count)
changes.apply([*one.backups, *one.changes])
"""


@pytest.mark.parametrize("action", ["install", "uninstall"])
def test_a_kill_at_any_step_leaves_old_or_new_files(box, action):
    harness, home = clients.get("codex"), box.home / ".codex"
    original = json.dumps({"hooks": {"Stop": [group("./mine.sh")]}}).encode()
    for step in range(100):
        shutil.rmtree(home, ignore_errors=True)
        path = write(hooks_file(box, "codex"), original)
        whole = planned(harness)
        new = {change.path: change.after for change in whole.changes}
        if action == "uninstall":
            carry_out(whole)
        result = box.run(sys.executable, "-B", "-c", KILLED, action, step)
        assert result.returncode in (0, -signal.SIGKILL), result.stderr
        assert all(changes.read(change.path) in (change.before, change.after) for change in whole.changes)
        if path.read_bytes() != original:
            assert all(changes.read(file) == data for file, data in new.items())
        carry_out(planned(harness))
        assert all(changes.read(file) == data for file, data in new.items())
        installer.uninstall([harness], dry_run=False)
        assert path.read_bytes() == original
        if result.returncode == 0:
            break
    assert 5 < step < 99


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_failed_write_at_any_step_changes_nothing(box, monkeypatch, call):
    write(hooks_file(box, "codex"), {"hooks": {}})
    one, real = planned(clients.get("codex")), getattr(os, call)
    before = snapshot(box.home)
    for step in range(len(one.backups + one.changes)):
        calls = iter(range(100))

        def failing(*args, step=step, calls=calls):
            if next(calls) == step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*args)

        monkeypatch.setattr(os, call, failing)
        with pytest.raises(AfterwordError, match="No space left"):
            changes.apply([*one.backups, *one.changes])
        assert snapshot(box.home) == before


def test_a_disk_that_is_really_full(box):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or box.run(*private, 'mount -t tmpfs none "$HOME"').returncode:
        pytest.skip("this system does not permit a private mount")
    script = """
        mkdir ~/.codex && mount -t tmpfs -o size=16k none ~/.codex
        echo '{"hooks": {}}' > ~/.codex/hooks.json
        afterword install; echo "exit $?"; ls -A ~/.codex; cat ~/.codex/hooks.json
    """
    result = box.run(*private, script)
    assert result.stdout.splitlines() == ["exit 1", "hooks.json", '{"hooks": {}}']
    assert "No space left" in result.stderr and len(result.stderr.splitlines()) == 1
