import pytest

from afterword.capture.prompt import rule_signs
from afterword.capture.prompt.stated import stated_rule


@pytest.mark.parametrize(
    ("prompt", "text", "kind"),
    [
        ("Fix the build. And never commit to main.", "Never commit to main.", "constraint"),
        ("ok, from now on use pnpm", "From now on use pnpm.", "preference"),
        ("We switched from Jenkins to Buildkite.", "We switched from Jenkins to Buildkite.", "decision"),
        (
            "Every migration must have a down step. Add one.",
            "Every migration must have a down step.",
            "constraint",
        ),
        ("no, never `bun add` in the root", "Never `bun add` in the root.", "constraint"),
        ("no uses nunca rutas absolutas", "No uses nunca rutas absolutas.", "constraint"),
        ("We never deploy on Fridays, can you check?", "We never deploy on Fridays.", "constraint"),
        ("CI now runs on Drone instead of Jenkins", "CI now runs on Drone instead of Jenkins.", "decision"),
        ("ya no usamos Jenkins", "Ya no usamos Jenkins.", "decision"),
        (
            "<ide_selection>x = 1</ide_selection>I prefer short functions",
            "I prefer short functions.",
            "preference",
        ),
    ],
)
def test_the_rule_is_taken_out_of_the_task(prompt, text, kind):
    candidate = stated_rule(prompt)
    assert (candidate.text, candidate.kind) == (text, kind)


@pytest.mark.parametrize(
    "prompt",
    [
        "Always show the total at the bottom of the cart page.",
        "The build always fails on the second run.",
        "Never mind the styling, fix the date picker.",
        "Don't commit yet.",
        "customer says big files hang and never finish",
        "Bob wrote that we always squash merges",
        "Do not ask me any questions and wait for me.",
        "lint output:\nsrc/a.ts\n  12:5  error  no-var\nAlways use const in a module",
        "src/a.ts\n  12:5  warning  Never use var in a module  no-var",
        "For now, always run the fast tests.",
        "Should we always use pnpm?",
        "Never do that again.",
        "The helper is defined but never called anywhere in the codebase.",
        "We don't have tests for the empty case.",
        "Use a map here instead of the loop.",
        "Quita los imports que no se usan.",
        "El despliegue siempre falla los lunes.",
        "Siempre que abro el panel se queda en blanco.",
        'Translate "from now on we always use pnpm" into French.',
        "Look:\n```\nAlways run the linter first.\n```",
        "Review this.\n\n# Rules\n\n- Never commit to main.",
        "<afterword-memory>Never commit to main.</afterword-memory> Fix the build.",
        "<task-notification>Never commit to main.</task-notification>",
    ],
)
def test_not_a_lasting_rule_of_the_users(prompt):
    assert stated_rule(prompt) is None


@pytest.mark.parametrize(
    "rule",
    [
        "Every public function must have a docstring.",
        "No default exports in this codebase.",
        "Use British spelling.",
    ],
)
def test_a_duty_for_all_or_a_matter_of_taste_is_a_rule(rule):
    assert stated_rule(f"{rule} Fix the build.").text == rule


def test_every_strong_phrase_makes_a_rule():
    phrases = (
        rule_signs.LASTING + rule_signs.DECIDED + rule_signs.CONDUCT + rule_signs.HABITS + rule_signs.WHENEVER
    )
    assert [phrase for phrase in phrases if not stated_rule(f"Okapi, {phrase} okapi")] == []


def test_an_exception_stays_with_its_rule():
    rule = "Never push to main. Except for release tags."
    assert stated_rule(f"{rule} Fix the build.").text == rule


def test_a_rule_after_a_long_paste_is_found():
    log = "```\n" + "Always retry the failed upload\n" * 5000 + "```\n"
    assert stated_rule(f"{log}From now on run the linter first.").text == "From now on run the linter first."


def test_a_rule_needs_no_telling_word():
    assert stated_rule("Keep commit messages in English.").text == "Keep commit messages in English."


def test_a_rule_inside_a_long_unmarked_paste_is_not_the_users():
    filler = "The service reads the queue and writes each order to the ledger. " * 40
    assert stated_rule(f"Summarise this.\n\n{filler}\n\nAlways use pnpm in this repo.\n\n{filler}") is None
    assert stated_rule(f"Always use pnpm in this repo.\n\n{filler}").text == "Always use pnpm in this repo."
