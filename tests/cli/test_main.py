import signal
import subprocess

import pytest

import afterword
from afterword.cli.common import require_extra
from afterword.errors import AfterwordError
from tests.cli.support import refusal, save, write_rows
from tests.sandbox import BIN

ASCII = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_version(box):
    assert box.cli("--version").stdout == f"afterword {afterword.__version__}\n"
    assert box.run(BIN / "python", "-m", "afterword", "--version").stdout == box.cli("--version").stdout


def test_no_command_shows_the_help_and_creates_nothing(box):
    shown = box.cli().stdout
    assert all(f"\n  {name} " in shown for name in ("install", "remember", "system-config"))
    assert not box.data.exists()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("remeber",), "No such command"),
        (("remember",), "Missing argument"),
        (("remember", "a fact", "--globl"), "No such option --globl"),
        (("remember", "--globl"), "No such option --globl"),
        (("remember", "a fact", "--kind", "rumour"), "'preference'"),
        (("remember", "a fact", "--global", "--scope", "agent:x"), "not both"),
        (("search", "x", "--limit", "0"), "--limit"),
        (("show", "feedface"), "No memory has that id"),
        (("purge",), "one of ID"),
        (("import", "missing.jsonl"), "missing.jsonl: No such file"),
        (("import", "."), "holds no Markdown notes"),
    ],
)
def test_a_failure_is_one_line(box, args, cause):
    assert cause in refusal(box.cli(*args, check=False))


def test_a_usage_error_does_not_repeat_a_secret(box):
    secret = "ghp_" + "a1B2" * 9
    assert secret not in refusal(box.cli("show", "one", secret, check=False))


def test_an_ascii_locale_reads_and_prints_utf8(box):
    box.cli("remember", "La señal ✓ vive en 缓存", "--topic", "señal", env=ASCII)
    assert "La señal ✓ vive en 缓存" in box.cli("search", "señal", env=ASCII).stdout
    box.cli("export", "señal.jsonl", env=ASCII)
    assert "1 skipped" in box.cli("import", "señal.jsonl", env=ASCII).stdout


def test_a_deleted_folder_is_one_line(box):
    script = 'mkdir gone && cd gone && rmdir ../gone && exec "$0" list'
    assert "no longer exists" in refusal(box.run("bash", "-c", script, BIN / "afterword"))


@pytest.mark.parametrize("command", ["list", "export"])
def test_a_closed_pipe_ends_quietly(box, command):
    box.cli(
        "import", write_rows(box.root / "rows", ({"text": f"Note {n} " + "word " * 200} for n in range(300)))
    )
    result = box.run("bash", "-c", f"afterword {command} | head -1")
    assert (len(result.stdout.splitlines()), result.stderr) == (1, "")


@pytest.mark.parametrize("command", ["list > /dev/full", "export > /dev/full", "export /dev/full"])
def test_output_to_a_full_disk_is_one_line(box, command):
    save("The cache is rebuilt nightly")
    assert "No space left" in refusal(box.run("bash", "-c", f"afterword {command}"))


def test_ctrl_c_is_one_line(box):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [BIN / "afterword", "import", "-"],
        env=box.env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as child:
        child.stdin.write(b"\n" * 1_000_000)  # more than a pipe holds, so the command is reading by now
        child.send_signal(signal.SIGINT)
        _, stderr = child.communicate()
    assert (child.returncode, stderr) == (130, b"afterword: Interrupted.\n")


def test_a_missing_extra_names_the_cure(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    with pytest.raises(AfterwordError, match=r"Recall by meaning needs the `semantic` extra.*\[semantic\]"):
        require_extra("semantic", "Recall by meaning")


def test_the_demo_carries_a_fact_between_clients_and_touches_nothing(box):
    scratch = box.root / "tmp"
    scratch.mkdir()
    shown = box.cli("demo", env={"TMPDIR": str(scratch), "AFTERWORD_MODE": "off"}).stdout
    meanwhile, _, tuesday = shown.partition("Meanwhile")[2].partition("Tuesday")
    _, haiku, pull_request = meanwhile.split("You type")
    assert "nothing is added" in haiku.partition("runs a command")[0]
    assert "Caddy's max_size" in haiku.partition("413")[2]
    assert "Squash the commits" in pull_request
    assert "Caddy's max_size" in tuesday
    assert "Squash the commits" in tuesday
    assert [*box.home.iterdir(), *box.project.iterdir(), *scratch.iterdir()] == []
