import json

import pytest

from tests.cli.support import other_project, project_key, refusal, save, texts


def saved(box):
    return json.loads((box.data / "config.json").read_text())


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("tokenBudget", "500", 500),
        ("deadlineSeconds", "2.5", 2.5),
        ("receipts", "False", False),
        ("capture", " Strict", "strict"),
        ("hostId", "007", "007"),
        ("projectModes", '{"a": "off"}', {"a": "off"}),
    ],
)
def test_set_get_and_unset(box, key, typed, value):
    box.configure(mine="kept")
    box.cli("config", "set", key.lower(), typed)
    assert saved(box) == {"mine": "kept", key: value}
    assert box.json("config", "get", key) == value
    box.cli("config", "set", key, "")
    assert saved(box) == {"mine": "kept"}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("tokenBudget", "lots"),
        ("tokenBudget", "99999"),
        ("deadlineSeconds", "nan"),
        ("gatewayUrl", "memory.example.test"),
        ("projectModes", "off"),
        ("tokenBugdet", "500"),
    ],
)
def test_a_bad_setting_is_refused(box, key, value):
    assert key in refusal(box.cli("config", "set", key, value, check=False))
    assert not (box.data / "config.json").exists()


def test_set_mends_a_bad_value(box):
    box.configure(tokenBudget="lots")
    assert "tokenBudget" in refusal(box.cli("list", check=False))
    box.cli("config", "set", "tokenBudget", "300")
    assert box.cli("config", "get", "tokenBudget").stdout == "300\n"


def test_a_ca_file_is_saved_as_an_absolute_path(box):
    box.cli("config", "set", "caFile", "ca.pem")
    assert saved(box) == {"caFile": str(box.project / "ca.pem")}


def test_list_shows_defaults_and_misspelt_keys_but_no_credential(box):
    box.configure(tokenBugdet=5)
    password = "x9Q" * 5
    env = {"AMP_MEMORY_GATEWAY_URL": f"https://me:{password}@127.0.0.1", "AMP_MEMORY_AUTH_HEADER": password}
    result = box.cli("config", "list", env=env)
    assert any(line.split()[:2] == ["tokenBudget", "1300"] for line in result.stdout.splitlines())
    assert "tokenBugdet" in result.stderr
    assert password not in result.stdout + result.stderr


def test_mode_is_for_this_project_unless_global(box):
    save("Invoices are rounded half-even")
    assert "is off in shop" in box.cli("mode", "off").stdout
    assert box.prompt("how do we round invoices here?").context == ""
    assert box.json("mode", cwd=other_project(box))["mode"] == "on"
    assert "keeps its own mode, off" in box.cli("mode", "recall-only", "--global").stdout
    assert box.json("mode") == {"mode": "off", "project": "off", "global": "recall-only"}


def test_turning_a_project_back_on_does_not_exempt_it_from_a_global_off(box):
    for args in (("off",), ("on",), ("off", "--global")):
        box.cli("mode", *args)
    assert "is off in shop" in box.cli("mode").stdout


def test_mode_says_when_the_variable_outranks_it(box):
    assert "AFTERWORD_MODE makes it on" in box.cli("mode", "off", env={"AFTERWORD_MODE": "on"}).stdout
    assert "AFTERWORD_MODE" in refusal(box.cli("mode", "on", env={"AFTERWORD_MODE": "maybe"}, check=False))
    assert box.json("mode")["mode"] == "off"


def test_project_shows_its_key_and_why(box):
    box.git("init")
    box.git("remote", "add", "origin", "git@git.example.test:t/app.git")
    save("The cache is rebuilt nightly")
    facts = box.json("project")
    assert "git.example.test/t/app" in facts["key"]
    assert facts["memories"] == 1
    assert "remote" in facts["reason"]
    assert facts["key"] in box.cli("project").stdout


def test_project_names_the_key_that_memories_stayed_behind_under(box):
    other = other_project(box)
    for folder, name in ((box.project, "old"), (other, "new")):
        box.git("init", cwd=folder)
        box.git("remote", "add", "origin", f"https://git.example.test/t/{name}", cwd=folder)
        save(f"The {name} repository has a note", folder)
    box.git("remote", "set-url", "origin", "https://git.example.test/t/new")
    assert "afterword project link git.example.test/t/old" in box.cli("project").stdout
    box.cli("project", "link", "git.example.test/t/old")
    assert box.json("project").items() >= {"former": None, "memories": 2}.items()


def test_link_brings_the_memories_and_the_mode_of_a_moved_folder(box):
    old = other_project(box)
    save("Refunds take a week", old)
    box.cli("mode", "recall-only", cwd=old)
    [listed] = box.json("project", "list")
    assert listed == {"key": project_key(old), "memories": 1, "current": False}
    assert "project list" in refusal(box.cli("project", "link", "nothing", check=False))
    assert "Moved 1 memory" in box.cli("project", "link", listed["key"]).stdout
    assert texts(box.json("list")) == ["Refunds take a week"]
    assert box.json("mode")["mode"] == "recall-only"
