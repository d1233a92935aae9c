import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.capture import forget, remember
from afterword.capture.hints import mentions_forgetting, mentions_remembering
from afterword.capture.prompt import (
    PromptRequests,
    explicit_request,
    forget_request,
    from_prompt,
    mode_request,
)

FACTS = {
    "remember that we deploy with make ship": "We deploy with make ship",
    "Remember that pnpm is the package manager.": "pnpm is the package manager.",
    "REMEMBER THAT CI runs on Buildkite": "CI runs on Buildkite",
    "please remember: the staging port is 5433": "The staging port is 5433",
    "Remember this: `make ship` must never run as root.": "`make ship` must never run as root.",
    "Remember this for next time: the VPN drops at noon": "The VPN drops at noon",
    "remember, we don't squash merges": "We don't squash merges",
    "Remember, this repo uses tabs": "This repo uses tabs",
    "Remember: this repo uses tabs": "This repo uses tabs",
    "remember that every main must call init();": "Every main must call init()",
    'Remember that the log format is:\n{"a": 1}': 'The log format is: `{"a": 1}`',
    "remember that we must\nnever push to main": "We must never push to main",
    "remember that we use pnpm\nrun the tests": "We use pnpm",
    "remember that bug and feature branches start from main": "bug and feature branches start from main",
    "remember to always run `ruff check .` first": "Always run `ruff check .` first",
    "Always remember to sign commits": "Always sign commits",
    "From now on, remember not to push to main": "Do not push to main",
    "from now on remember that I prefer tabs": "I prefer tabs",
    "Remember to run the linter before committing": "run the linter before committing",
    "Could you please remember that the API is versioned?": "The API is versioned",
    "Fix the build. Also, remember that we use pnpm. Then open a PR.": "We use pnpm.",
    "Fix the build, and remember that we use pnpm": "We use pnpm",
    "Fix the build (remember that we use pnpm)": "We use pnpm",
    "Remember that we use pnpm, can you fix the build?": "We use pnpm",
    "Remember that we ship on Fridays. But never in May.": "We ship on Fridays. But never in May.",
    "Remember that we use pnpm. Remember that CI is slow.": "We use pnpm. CI is slow.",
    "Remember: logs are JSON. CI is slow. Now fix the test.": "logs are JSON. CI is slow.",
    "Please remember:\n- we use pnpm\n- CI is slow\n\nFix the build": "We use pnpm. CI is slow",
    "Remember that we deploy with:\n```sh\nmake ship\n```": "We deploy with: `make ship`",
    "The staging port is 5433. Remember that.": "The staging port is 5433.",
    "The staging port is 5433, remember that for next time": "The staging port is 5433",
    "remember that `--force` is banned": "`--force` is banned",
    "remember: `make ship` deploys": "`make ship` deploys",
    'remember that "done" means deployed': '"done" means deployed',
    "remember that the test suite needs Docker": "The test suite needs Docker",
    "remember that the error log is in /var/log/app": "The error log is in /var/log/app",
    "remember that test files we generate are ignored": "test files we generate are ignored",
    "remember that if CI fails, please rerun it once": "If CI fails, please rerun it once",
    "remember that when a job fails, now we retry": "When a job fails, now we retry",
    "Remember that the config is this one: app.toml": "The config is this one: app.toml",
    "recuerda que no desplegamos los viernes": "No desplegamos los viernes",
    "Por favor, recuerda: el puerto es 5433": "El puerto es 5433",
    "Acuérdate de que la caché caduca cada hora": "La caché caduca cada hora",
    "Recuerda siempre firmar los commits": "Siempre firmar los commits",
    "don't forget that we deploy with make ship": "We deploy with make ship",
    "Fix the build. Do not forget: the VPN drops at noon": "The VPN drops at noon",
    "don't forget to always sign commits": "Always sign commits",
    "can you remember that the port is 5433?": "The port is 5433",
    "The port is 5433. Can you remember that?": "The port is 5433.",
    "keep in mind that the API is versioned": "The API is versioned",
    "We use pnpm. Keep that in mind.": "We use pnpm.",
    "for future reference, the port is 5433": "The port is 5433",
    "For future reference, remember that the port is 5433": "The port is 5433",
    "note for later: the cron runs at 3am": "The cron runs at 3am",
    "make a note that we use pnpm": "We use pnpm",
    "save this to memory: we use pnpm": "We use pnpm",
    "no olvides que usamos pnpm": "Usamos pnpm",
    "¿puedes recordar que usamos pnpm?": "Usamos pnpm",
    "ten en cuenta que usamos pnpm": "Usamos pnpm",
    "toma nota: el puerto es 5433": "El puerto es 5433",
    "请记住：我们周五不发布": "我们周五不发布",
    "记住，数据库端口是5433。": "数据库端口是5433。",
}

NO_REQUEST = [
    "do you remember that we use pnpm?",
    "do you remember that we use pnpm",
    "Remember that we use pnpm?",
    "remember when the build broke",
    "Remember that bug we fixed last week. It is back.",
    "I remember that we used npm",
    "I ran it and remember that it failed",
    "I don't remember which error it was",
    "Add the endpoint. Remember to update the tests.",
    "remember to close the ticket when you're done",
    "remember that for this task we skip the tests",
    "Remember me checkbox is broken",
    "The form should validate and remember that the user opted out",
    'The prompt "remember that we use npm" saves a note',
    'He wrote "ok, remember that we use npm" there',
    "Type `remember that x is y` to save",
    "```\nremember that we use npm\n```",
    "> remember that we use npm",
    "2026-01-02 10:00:00 INFO remember that the cache is cold",
    "remember",
    "remember that",
    "remember that.",
    "Remember:",
    "¿recuerdas que usamos pnpm?",
    "recuerdo que usábamos npm",
    "Él recuerda que usamos npm",
    "Arregla el test. Recuerda cerrar el ticket.",
    "don't forget to run the tests",
    "Add the export. Keep in mind that the list can be empty.",
    "can you remember what we did yesterday?",
    "can you remember that bug we fixed?",
    "remember the last tab that is open",
    "note that the test fails on line 3",
    "make a note in the README that the flag is gone",
    "keep the log for future reference",
    "for future reference, how do I run one test?",
    "save the file to memory",
    "apunta el dominio al servidor nuevo",
    "你记住了吗？",
    "记住密码功能坏了",
]


@pytest.mark.parametrize("prompt", FACTS)
def test_the_fact_is_kept_alone(prompt):
    assert explicit_request(prompt).text == FACTS[prompt]


@pytest.mark.parametrize("prompt", NO_REQUEST)
def test_other_talk_of_remembering_is_no_request(prompt):
    assert explicit_request(prompt) is None


@pytest.mark.parametrize(
    "prompt",
    [
        "remember we use tabs",
        "remember the staging port is 5433",
        "pls remeber that we use pnpm thanks",
        "que no se te olvide que usamos pnpm",
        "acordate de que usamos pnpm",
        "Remember globally installed tools are slow",
        "note to self: the cron runs at 3am",
        "don't forget we use pnpm",
        "keep in mind the API is versioned",
        "add to your memory that the port is 5433",
        "make sure to memorize that the port is 5433",
    ],
)
def test_a_looser_request_is_left_to_the_agent(prompt):
    assert from_prompt(prompt) == PromptRequests(unclear="loose")


@pytest.mark.parametrize(
    "prompt",
    [
        "forget what I said about tabs",
        "forget we use npm",
        "forget the staging port rule",
        "forget everything about Jenkins",
        "delete the memory about the staging port",
        "stop remembering that we use npm",
        "borra de tu memoria que usamos npm",
    ],
)
def test_a_looser_request_to_forget_only_lists(prompt):
    heard = from_prompt(prompt)
    assert heard.is_vague
    assert prompt.endswith(heard.forget)


def test_the_early_exit_lets_every_way_of_asking_through():
    verbs = remember._VERBS + remember._HEADINGS + remember._LOOSE_VERBS
    assert [verb for verb in verbs if not mentions_remembering(verb)] == []
    assert [verb for verb in forget._LOOSE_VERBS if not mentions_forgetting(verb)] == []


def test_a_fact_has_a_topic_and_a_kind():
    fact = explicit_request("remember that migrations must never run as root")
    assert "migrations" in fact.topic
    assert fact.kind == "constraint"


def test_a_long_fact_is_never_cut():
    fact = "The list is " + "long and " * 5000 + "must never be sorted"
    assert explicit_request(f"remember that {fact}").text == fact


@pytest.mark.parametrize(
    ("prompt", "description"),
    [
        ("forget that we use pnpm", "we use pnpm"),
        ("Please forget that CI runs on Jenkins. Then fix the build.", "CI runs on Jenkins"),
        ("forget that `make ship` deploys", "`make ship` deploys"),
        ("Forget the note about the staging port", "the staging port"),
        ("Forget that deploy rule.", "deploy rule"),
        ("forget 7dd29d3b", "7dd29d3b"),
        ("olvida que usamos npm", "usamos npm"),
        ("Olvídate de que el puerto es 5433", "el puerto es 5433"),
        ("请忘记数据库端口是5433", "数据库端口是5433"),
        ("can you forget that we use npm?", "we use npm"),
        ("¿puedes olvidar que usamos npm?", "usamos npm"),
        ("delete the memory cache", None),
        ("remove the note about Jenkins from the README", None),
        ("forget about the tests", None),
        ("don't forget that we use pnpm", None),
        ("Never forget that we use pnpm", None),
        ("I always forget that we use pnpm", None),
        ("did you forget that we use pnpm?", None),
        ("no olvides que usamos pnpm", None),
        ("se me olvida que usamos pnpm", None),
        ("不要忘记运行测试", None),
        ("forget it", None),
        ("forget that", None),
        ("forget that, let's do the parser", None),
        ("forget that let's do the parser", None),
        ("forget that - use the parser", None),
        ("forget that and fix the build", None),
        ("forget that approach, use a queue", None),
        ("forget about the tests for now", None),
        ("forget the memory leak, fix the parser", None),
        ("```\nforget that we use pnpm\n```", None),
    ],
)
def test_forget_requests(prompt, description):
    assert forget_request(prompt) == description


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("afterword: off", ("off", "")),
        ("  Afterword :ON \r\nfix the build\nplease", ("on", "fix the build\nplease")),
        ("\nAFTERWORD:  Recall-Only\nhi", ("recall-only", "hi")),
        ("afterword: learn only", ("learn-only", "")),
        ("afterword: offline", None),
        ("afterword: off by one in the parser", None),
        ("explain this:\nafterword: off", None),
        ("", None),
    ],
)
def test_mode_requests(prompt, expected):
    assert mode_request(prompt) == expected


def test_an_ordinary_prompt_imports_nothing_more():
    program = """if True:
        import sys
        from afterword.capture import prompt
        before = set(sys.modules)
        for ask in prompt.from_prompt, prompt.mode_request:
            ask("fix the build")
        sys.exit(set(sys.modules) != before or "afterword.capture.orders" in before)
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


PIECES = [
    *',.:?`"(\n',
    "remember",
    "forget",
    "that",
    "this",
    "to",
    "not",
    "de",
    "que",
    "pnpm",
    "记住",
    "-",
    "```",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["", " "]))
def test_any_wording_gives_text_or_nothing(pieces, space):
    prompt = space.join(pieces)
    fact = explicit_request(prompt)
    assert fact is None or fact.text.strip()
    assert forget_request(prompt) != ""
