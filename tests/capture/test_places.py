"""Where a request to remember, or an agent's note, says that it holds."""

import pytest

from afterword.capture.candidate import THIS_BRANCH, THIS_PACKAGE
from afterword.capture.prompt import from_prompt
from afterword.capture.reply import from_reply

BRANCH, PACKAGE = ("project", THIS_BRANCH, ""), ("project", "", THIS_PACKAGE)
GLOBAL, PROJECT = ("global", "", ""), ("project", "", "")


@pytest.mark.parametrize(
    ("prompt", "text", "place"),
    [
        ("Remember that on this branch CI runs on Drone", "CI runs on Drone", BRANCH),
        ("Remember that, on this branch, the port is 81", "The port is 81", BRANCH),
        ("On this branch, remember that CI runs on Drone", "CI runs on Drone", BRANCH),
        ("Remember for this branch: CI runs on Drone", "CI runs on Drone", BRANCH),
        ("Remember on this branch CI runs on Drone", "CI runs on Drone", BRANCH),
        ("Remember: on this branch we use Drone", "We use Drone", BRANCH),
        ("Remember that CI runs on Drone on this branch.", "CI runs on Drone on this branch.", BRANCH),
        ("Remember that in this package tests need Docker", "tests need Docker", PACKAGE),
        ("Remember that the leak is in this package", "The leak is in this package", PACKAGE),
        ("Remember globally that I prefer tabs", "I prefer tabs", GLOBAL),
        ("Remember globally: tabs, never spaces", "tabs, never spaces", GLOBAL),
        ("Remember globally I prefer tabs", "I prefer tabs", GLOBAL),
        ("Remember this globally: I prefer tabs", "I prefer tabs", GLOBAL),
        ("Remember globally to sign commits", "sign commits", GLOBAL),
        ("In all my projects, remember that I prefer tabs", "I prefer tabs", GLOBAL),
        ("Remember that in all my projects I prefer tabs", "I prefer tabs", GLOBAL),
        ("Remember that I prefer tabs in all my projects", "I prefer tabs in all my projects", GLOBAL),
        ("Recuerda que en esta rama usamos Drone", "usamos Drone", BRANCH),
        ("Recuerda que en este paquete usamos Jest", "usamos Jest", PACKAGE),
        ("Recuerda globalmente que prefiero tabs", "prefiero tabs", GLOBAL),
        ("Recuerda que en todos mis proyectos uso tabs", "uso tabs", GLOBAL),
        ("记住：在这个分支上用 Drone", "在这个分支上用 Drone", BRANCH),
        ("在这个包里，记住测试需要 Docker", "测试需要 Docker", PACKAGE),
        ("全局记住：我喜欢用制表符", "我喜欢用制表符", GLOBAL),
    ],
)
def test_a_request_names_its_place(prompt, text, place):
    fact = from_prompt(prompt).remember
    assert (fact.text.lower(), (fact.scope, fact.branch, fact.path)) == (text.lower(), place)


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("Remember that we install pnpm globally", "install pnpm globally"),
        ("Remember that globally installed tools are slow", "globally installed"),
        ("Fix the tests on this branch, and remember that we use pnpm", "use pnpm"),
        ("Remember that we use pnpm. Then fix the tests in this package.", "use pnpm"),
        ("Remember that we use Jenkins, except on this branch", "except on this branch"),
        ("Remember that we use pnpm, but not in all my projects", "not in all my projects"),
        ('Remember that the banner says "on this branch"', "on this branch"),
        ("Remember that the version is in this package.json", "package.json"),
        ("Remember that we use Drone on this branch. Remember that logs go to Loki.", "on this branch"),
        ("Remember that CI runs on Jenkins, but on this branch it runs on Drone", "but on this branch"),
        ("Remember that on this branch we use Drone. Remember that logs go to Loki.", "this branch"),
    ],
)
def test_other_uses_of_the_words_limit_nothing(prompt, kept):
    fact = from_prompt(prompt).remember
    assert (fact.scope, fact.branch, fact.path) == PROJECT
    assert kept in fact.text.lower()


def test_requests_for_different_places_are_left_to_the_agent():
    heard = from_prompt("Remember for this branch: we use Drone. Remember that logs go to Loki.")
    assert (heard.remember, heard.unclear) == (None, "loose")


@pytest.mark.parametrize(
    ("line", "place"),
    [
        ("branch", BRANCH),
        ("This branch only.", BRANCH),
        ("branch `feat/Pay`", ("project", "feat/Pay", "")),
        ("branch (v2)", ("project", "v2", "")),
        ("branch: v2; packages/api", ("project", "v2", "packages/api")),
        ("`packages/api/`", ("project", "", "packages/api/")),
        ("folder packages/api", ("project", "", "packages/api")),
        ("packages/api, packages/web", ("project", "", "packages")),
        ("branches/old", ("project", "", "branches/old")),
        ("global/styles", ("project", "", "global/styles")),
        ("this package", PACKAGE),
        ("global (rare)", GLOBAL),
        ("project", PROJECT),
        ("this repo", PROJECT),
        ("none", PROJECT),
    ],
)
def test_a_notes_scope_line(line, place):
    [note] = from_reply(f"Afterword note (fact): CI runs on Drone.\n- scope: {line}", full=True).notes
    assert (note.scope, note.branch, note.path) == place
