"""A hook's time is mostly imports, so what each path may import is fixed here."""

import shlex
import sys
from importlib.util import find_spec

import pytest

from afterword.setup.commands import launcher_script
from tests import sandbox

#: The standard library's public modules that an embedded hook may add to a bare interpreter's.
ALLOWED = {
    "binascii", "bisect", "collections", "contextlib", "copyreg", "enum", "errno", "fcntl", "functools",
    "gc", "itertools", "keyword", "math", "operator", "re", "reprlib", "types",
    "unicodedata", "warnings",
}  # fmt: skip
WATCH = {"PYTHONPROFILEIMPORTTIME": "1"}  # for other tests, which run the console script


@pytest.fixture(autouse=True)
def launcher(box, monkeypatch):
    """Run hooks as `install` does, with their imports listed. An old pip's console script imports `re`."""
    python, hook = box.root / "python", box.root / "afterword-hook"
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -X importtime "$@"\n')
    hook.write_bytes(launcher_script(str(python)))
    for script in (python, hook):
        script.chmod(0o700)
    monkeypatch.setattr(sandbox, "BIN", box.root)


def imported(result):
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines() if "|" in line}


@pytest.fixture
def added(box):
    bare = imported(box.run(box.root / "python", "-c", "pass"))
    box.cli("remember", "Invoices are rounded half-even")

    def by(hook, *args, **options):
        modules = imported(hook(*args, **options)) - bare
        assert "afterword.hooks.turn" in modules
        return modules

    return by


def foreign(modules):
    return (
        {name.partition(".")[0] for name in modules if not name.startswith("_")}
        - ALLOWED
        - {"afterword", "org"}
    )


def test_the_embedded_hooks_import_only_light_modules(box, added):
    assert foreign(added(box.start)) == set()
    assert foreign(added(box.prompt, "how do we round invoices?")) == set()
    assert foreign(added(box.prompt, "Remember that CI runs on Buildkite")) == set()
    assert foreign(added(box.stop, "Fixed the rounding of invoice totals in the exporter.")) == set()


@pytest.mark.parametrize("first_line", ["", '{"payload": {"source": "cl', '{"payload": {"source": "cli"}}\n'])
def test_a_transcript_that_is_still_being_written_needs_no_json_module(box, added, first_line):
    (box.home / "transcript.jsonl").write_text(first_line)
    assert among(added(box.prompt, "how do we round invoices?"), "json", "re") == set()


def test_the_default_folders_need_no_library(box, added):
    assert foreign(added(box.prompt, "how do we round invoices?", env={"AFTERWORD_HOME": ""})) == set()


def among(modules, *names):
    """Those of the names that were imported. Each must exist, or a rename would make the check pass."""
    assert [name for name in names if find_spec(name) is None] == []
    return {module for module in modules for name in names if f"{module}.".startswith(f"{name}.")}


def test_recall_imports_nothing_that_writes_or_sends(box, added):
    modules = added(box.prompt, "how do we round invoices?")
    assert "afterword.store.sqlite" in modules
    heavy = (
        "gateway.http",
        "memory.admission",
        "memory.replacing",
        "capture.outcome",
        "workspace.configure",
        "store.semantic",
    )
    assert among(modules, *(f"afterword.{name}" for name in heavy)) == set()


@pytest.mark.parametrize(
    "prompt", ["ok thanks", "how do we round invoices?", "Why is roundInvoice in src/tax_rules.py off by 1?"]
)
def test_a_plain_prompt_needs_no_regular_expression_and_no_request_grammar(box, added, prompt):
    assert among(added(box.prompt, prompt), "re", "unicodedata", "afterword.capture.orders") == set()


def test_a_reply_that_quotes_nothing_needs_no_regular_expression(box, added):
    modules = added(box.stop, "I've fixed the rounding of invoice totals in `exporter.py`.")
    assert "afterword.memory.admission" in modules
    assert among(modules, "re", "afterword.capture.prompt") == set()


def test_recall_imports_nothing_that_only_some_prompts_need(box, added):
    modules = added(box.prompt, "how do we round invoices?")
    assert "afterword.store.sqlite" in modules
    assert among(modules, "contextlib", "bisect", "afterword.text.prose") == set()


def test_recall_does_not_search_our_own_keys_for_secrets(box, added):
    box.run("git", "init", "-q")
    box.run("git", "remote", "add", "origin", "git@git.example.test:payments/invoices.git")
    assert "afterword.redaction.keys" in added(box.start)  # the first to see this remote
    modules = added(box.prompt, "how do we round invoices?")
    assert among(modules, "afterword.redaction.keys", "afterword.redaction.patterns") == set()


def test_a_hook_imports_no_other_client_and_no_transcript_reader(box, added):
    unused = (
        "claude",
        "gemini",
        "qwen",
        "copilot",
        "opencode",
        "cursor",
        "history",
        "codex_history",
        "config",
    )
    assert among(added(box.start), *(f"afterword.clients.{name}" for name in unused)) == set()


def test_a_trivial_prompt_opens_nothing(box, added):
    heavy = (
        "_sqlite3",
        "collections",
        "afterword.gateway",
        "afterword.redaction",
        "afterword.capture.orders",
    )
    assert among(added(box.prompt, "ok thanks"), *heavy) == set()


def test_a_tool_call_that_matches_nothing_reads_neither_settings_nor_store(box):
    box.cli("remember", "Reloading drops connections", "--command", "caddy reload")
    box.start()
    modules = imported(box.shell("ls src"))
    assert "afterword.workspace.triggers" in modules
    assert (
        among(
            modules, "_sqlite3", "json", "afterword.hooks.turn", "afterword.settings", "afterword.redaction"
        )
        == set()
    )
    assert among(modules, "re", "collections", "encodings.ascii") == set()


def test_a_call_that_names_no_rule_runs_without_settings_or_store(box):
    box.cli("remember", "Never reload by hand", "--kind", "constraint", "--command", "caddy reload")
    box.cli("remember", "Listing is slow here", "--kind", "fact", "--command", "ls")
    box.start()
    modules = imported(box.hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls src"}))
    assert "afterword.workspace.triggers" in modules
    assert among(modules, "_sqlite3", "json", "re", "collections", "afterword.settings") == set()
