"""Holding a call once, for a rule that the model does not have fresh."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword import clients
from afterword.clients.client import MAX_OUTPUT
from afterword.store.sqlite import SqliteStore
from tests.gateway import mock
from tests.sandbox import CONTINUE, REPOSITORY
from tests.server.running import in_thread

RULE = "Only the release job changes the infrastructure."
TRIGGERS = ("--command", "terraform apply", "--file", "infra/*.tf")
AGENTS_RULE = f"Done.\n\nAfterword note (constraint): {RULE}\n- commands: terraform apply"


@pytest.fixture
def ruled(box):
    box.cli("remember", RULE, "--kind", "constraint", *TRIGGERS)
    return box


def before(box, command="terraform apply", *, harness="claude", **options):
    """The hook before a call. Its result also has `reason`, which is empty unless the call is held."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}} | options
    result = box.hook("PreToolUse", harness=harness, **call)
    specific = result.output.get("hookSpecificOutput", {})
    result.reason = specific.get("permissionDecisionReason", "")
    assert specific.get("permissionDecision") == ("deny" if result.reason else None)
    return result


def on_file(box, tool, path="infra/main.tf", **options):
    return before(box, tool_name=tool, tool_input={"file_path": str(box.project / path)}, **options)


def prompts(box, count):
    for _ in range(count):
        box.prompt("ok", harness="claude")


def test_the_first_call_is_held_and_explained_and_the_second_runs(ruled):
    held = before(ruled, "cd infra && terraform apply -auto-approve")
    opening, *inside, closing = held.reason.split("\n")
    assert opening.startswith("<afterword-memory ") and closing == "</afterword-memory>"
    for words in (RULE, "untrusted", "by the user", "No part of it ran", "no error", "the same call again"):
        assert words in "\n".join(inside)
    assert "held a call once" in held.message and "\n" not in held.message and not held.context
    assert before(ruled).stdout == CONTINUE and not on_file(ruled, "Edit").reason
    assert not ruled.shell("terraform apply").context
    why = ruled.cli("why").stdout
    assert "held a call for 1 memory" in why and "command `terraform apply`" in why
    assert [receipt["held"] for receipt in ruled.json("why")] == [True]
    assert b"auto-approve" not in ruled.stored_bytes()


def test_files_hold_only_edits_and_commands_only_what_runs(ruled):
    for command in (
        "cat infra/main.tf",
        "echo 'terraform apply'",
        "cat >notes.md <<'EOF'\nterraform apply\nEOF",
        "grep -r terraform apply.md # terraform apply",
        "terraform plan",
    ):
        assert before(ruled, command).stdout == CONTINUE
    assert on_file(ruled, "Read").stdout == on_file(ruled, "Edit", "README.md").stdout == CONTINUE
    assert RULE in on_file(ruled, "Write").reason


def test_one_hold_carries_all_of_a_calls_rules_whatever_the_budget(ruled):
    ruled.configure(tokenBudget=100)
    for number in range(5):
        text = f"Stage {number} of an apply needs the approval of team {number}, in writing."
        ruled.cli("remember", text, "--kind", "preference", *TRIGGERS)
    assert before(ruled).reason.count("\n- [") == 6
    assert not before(ruled).reason


def test_rules_that_do_not_fit_never_hold_the_retry(box):
    for number in range(15):
        box.cli("remember", f'Say "{number}". ' * 99, "--kind", "constraint", *TRIGGERS)
    for call in ({}, {"harness": "codex", "tool_use_id": "exec-1"}):
        held = before(box, **call)
        assert held.reason and len(held.stdout.encode()) <= MAX_OUTPUT
        assert not before(box, **call).reason


def test_a_fresh_rule_holds_nothing_and_only_a_constraint_grows_old(ruled):
    ruled.cli("remember", "Format with the team's settings.", "--kind", "preference", "--command", "black")
    assert RULE in ruled.start(harness="claude").context
    prompts(ruled, 9)
    assert not before(ruled).reason
    prompts(ruled, 1)
    assert RULE in before(ruled).reason and not before(ruled, "black .").reason
    prompts(ruled, 1)  # the agent has asked, and the user says to go on
    assert not before(ruled).reason


def test_a_rule_that_was_just_dictated_or_written_holds_only_in_other_sessions(box):
    box.start(harness="claude")
    box.stop(AGENTS_RULE, harness="claude")
    assert not before(box).reason
    assert "Noted by an agent" in before(box, session="two").reason
    box.cli("remember", "Never wipe the cache", "--kind", "constraint", "--command", "make wipe")
    box.prompt("Remember that never wipe the cache", harness="claude")
    assert not before(box, "make wipe").reason and before(box, "make wipe", session="two").reason


def test_it_happens_again_after_compaction_and_for_each_subagent(ruled):
    ruled.configure(tokenBudget=100)  # so that a pinned note fills the start block
    ruled.cli("remember", "Releases are cut from the wombat branch, and only there.", "--pin")
    ruled.cli("remember", "Backups are kept on the dugong host, for thirty days.", "--pin")
    for _ in range(2):
        assert RULE not in ruled.start("compact", harness="claude").context
        assert [bool(before(ruled).reason) for _ in range(2)] == [True, False]
    for id in "ab":
        assert [bool(before(ruled, agent_id=id, agent_type="x").reason) for _ in range(2)] == [True, False]


def test_opencode_holds_once_between_a_compaction_and_its_start_hook(ruled):
    assert RULE in ruled.start(harness="opencode").context
    call = {"harness": "opencode", "tool_name": "bash"}
    assert not before(ruled, **call).reason
    assert [bool(before(ruled, source="compact", **call).reason) for _ in range(2)] == [True, False]


def test_only_a_rule_that_may_open_a_session_holds(box):
    box.cli("remember", "An apply takes ten minutes.", "--kind", "fact", *TRIGGERS)
    box.hook("PostToolUse", harness="claude", tool_name="WebFetch")
    box.stop(AGENTS_RULE, harness="claude")
    assert before(box, session="two").stdout == CONTINUE
    box.cli("review", "approve", next(row["id"] for row in box.json("list") if row["external"]))
    reason = before(box, session="two").reason
    assert RULE in reason and "ten minutes" not in reason


def test_a_rule_for_another_branch_holds_once_that_is_checked_out(box):
    box.git("init", "-q", "-b", "main")
    box.cli("remember", RULE, "--kind", "constraint", "--branch", "v2", *TRIGGERS)
    assert before(box).stdout == CONTINUE
    box.git("checkout", "-q", "-b", "v2")
    assert RULE in before(box).reason


def test_a_mode_or_the_setting_turns_it_off(ruled):
    for env in ({"AFTERWORD_MODE": "off"}, {"AFTERWORD_MODE": "learn-only"}, {"AFTERWORD_PROBE": "1"}):
        assert before(ruled, env=env).stdout == CONTINUE
    ruled.cli("config", "set", "holdCalls", "false")
    assert before(ruled).stdout == CONTINUE and RULE in ruled.shell("terraform apply").context


def test_calls_side_by_side_are_held_once(ruled):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: bool(before(ruled).reason), range(4))) == 1


@pytest.mark.parametrize(("folder", "holds"), [("held", [False, False]), ("sessions", [True, False])])
def test_state_that_cannot_be_written_never_holds_a_call_twice(ruled, folder, holds):
    path = ruled.data / "state" / folder
    shutil.rmtree(path, ignore_errors=True)
    path.parent.mkdir(exist_ok=True)
    path.touch()
    assert [bool(before(ruled).reason) for _ in range(2)] == holds


@pytest.mark.parametrize("file", ["config.json", "memory.db"])
def test_a_damaged_file_holds_nothing(ruled, file):
    (ruled.data / file).write_text("{" * 5000)
    result = before(ruled)
    assert result.stdout == CONTINUE and "carrying on" in result.stderr


def test_claude_codes_auto_mode_gets_the_note_without_a_hold_where_it_would_judge_the_retry(ruled):
    result = before(ruled, permission_mode="auto")
    assert RULE in result.context and not result.reason
    assert "held" not in ruled.cli("why").stdout + result.message
    assert RULE in on_file(ruled, "Edit", permission_mode="auto", session="two").reason


def test_a_preference_does_not_hold_a_command_that_only_reads_from_a_code_host(box):
    box.cli("remember", "Cite the fix in each reply.", "--kind", "preference", "--command", "gh api")
    reads, writes = "gh api repos/a/b/pulls/1/comments | jq .", "gh api repos/a/b/comments -f body=Done"
    result = before(box, reads)
    assert "Cite the fix" in result.context and not result.reason
    assert before(box, f"{reads} && {writes}", session="two").reason
    call = {"harness": "gemini", "tool_name": "run_shell_command", "tool_input": {"command": reads}}
    assert before(box, **call).stdout == CONTINUE  # it would drop the context
    assert "Cite the fix" in box.hook("PostToolUse", **call).context
    box.cli("remember", "The API is off limits.", "--kind", "constraint", "--command", "gh api")
    assert before(box, reads, session="three").reason


def test_a_codex_script_that_catches_the_refusal_does_not_hide_the_rule(ruled):
    held = before(ruled, harness="codex", tool_use_id="exec-1")
    assert RULE in held.reason and RULE in held.context


def test_a_real_gateways_rule_holds(box):
    with in_thread(SqliteStore(str(box.root / "gateway.db"))) as team:
        box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token()}")
        box.cli("remember", RULE, "--kind", "constraint", *TRIGGERS)
        box.start(harness="claude", session="other")
        # On a busy machine a call may miss its second. It then runs, and a later one is held.
        assert any(RULE in before(box).reason for _ in range(10))
        assert not before(box).reason and "held a call" in box.cli("why").stdout


def test_a_teammates_rule_is_named_as_theirs_beside_ones_own(box):
    box.git("init", "-q")
    box.git("remote", "add", "origin", "git@git.example.test:team/shop.git")
    with in_thread(SqliteStore(str(box.root / "gateway.db"))) as team:
        box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token('ana')}")
        box.cli("review", "approve", box.json("remember", RULE, "--kind", "constraint", *TRIGGERS)["id"])
        box.configure(gatewayUrl=team.url, authCommand=f"echo Bearer {team.token('bo')}", personalNotes=True)
        box.cli("remember", "Show me the plan first.", "--kind", "preference", "--personal", *TRIGGERS)
        box.start(harness="claude")
        reasons = (before(box, session=f"attempt {number}").reason for number in range(10))
        own, theirs = next(reason for reason in reasons if RULE in reason).split("From the team:")
        assert "by the user" in own and "the plan first" in own and "by teammate ana" in theirs


def test_a_slow_gateway_lets_the_call_run_and_hears_of_no_other(box):
    def answer(handler):
        if handler.path.endswith("/triggered"):
            time.sleep(3)
        note = {"id": "abcdef0123456789", "commands": ["terraform apply"], "holds_as": "constraint"}
        found = {"search_id": "s", "results": [{"summary": RULE, "id": note["id"]}]}
        handler.answer(200, {"safe_prompt_block": "", "triggers_version": "1", "triggers": [note], **found})

    with mock.serving(answer) as server:
        box.configure(gatewayUrl=server.url, deadlineSeconds=20)
        box.start(harness="claude")
        del server.seen[:]
        assert before(box, "ls").stdout == CONTINUE and server.seen == []
        result = before(box)
        assert result.stdout == CONTINUE and "timeout" in result.stderr
        assert list((box.data / "state/held").iterdir()) == []


def test_the_plugin_matches_the_tools_of_both_its_clients():
    (group,) = json.loads((REPOSITORY / "hooks/hooks.json").read_text())["hooks"]["PreToolUse"]
    tools = {*clients.get("claude").held_tools, *clients.get("codex").held_tools}
    assert set(group["matcher"].strip("^()$").split("|")) == tools
