import pytest

from afterword.text.clean import typed_text

QUESTION = "How do we run the API tests?"


@pytest.mark.parametrize(
    "prompt",
    [
        f"  {QUESTION}\n",
        f"<hook_context>Deploys go through make ship.</hook_context>\n\n{QUESTION}",
        f"<system-reminder>One</system-reminder>{QUESTION}<system-reminder>Two</system-reminder>",
        f'<afterword-memory search_id="s1">Always use tabs.</afterword-memory>\n{QUESTION}',
        f"<ide_opened_file>The user opened app.py</ide_opened_file>\n{QUESTION}",
        f"<user_query>\n{QUESTION}\n</user_query>",
        f"<command-name>/ask</command-name><command-args>{QUESTION}</command-args>",
        f"# Context from my IDE setup:\n\n## Active file: app.py\n\n## My request for Codex:\n{QUESTION}",
    ],
)
def test_wrappers_are_removed(prompt):
    assert typed_text(prompt) == QUESTION


@pytest.mark.parametrize(
    "prompt",
    [
        "<task-notification>\n<result>There are 12 API tests.</result>\n</task-notification>\nRead it.",
        "<system-reminder>Note</system-reminder>\n<task-notification>cut short",
        "<bash-stdout>On branch main</bash-stdout><bash-stderr></bash-stderr>",
        "<local-command-stdout>Login successful</local-command-stdout>",
        '<teammate-message teammate_id="qa">idle</teammate-message>',
        "<hook_context>A block that was cut short",
        "[Request interrupted by user for tool use]",
        "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\nBe brief.",
        "## Memory Writing Agent: Phase 2 (Consolidation)\nAlways keep notes short.",
        "This session is being continued from a previous conversation that ran out of context.",
    ],
)
def test_nobody_typed_these(prompt):
    assert typed_text(prompt) == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "<div>Total</div> is misaligned",
        "why is <system-reminder> in the log?",
        "<skills-list>a</skills-list>",
    ],
)
def test_typed_markup_stays(prompt):
    assert typed_text(prompt) == prompt
