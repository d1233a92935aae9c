"""Where settings come from, and in which order."""

import json
import sys

import platformdirs
import pytest

from afterword.base import folders
from afterword.errors import ConfigError
from afterword.settings import KEYS, load_settings
from afterword.workspace import configure


def write(path, **values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


def test_the_order_of_gateway_urls_where_blank_means_unset(box, monkeypatch):
    npm, system = (
        box.home / ".codex/agent-memory-platform/config.json",
        box.root / "etc/afterword/config.json",
    )
    flag = [""]
    setters = {
        "system": lambda url: write(system, gatewayUrl=url),
        "flag": lambda url: flag.insert(0, url),
        "npm": lambda url: write(npm, gatewayUrl=url),
        "ours": lambda url: box.configure(gatewayUrl=url),
        "variable": lambda url: monkeypatch.setenv("AMP_MEMORY_GATEWAY_URL", url),
    }
    expected = ""
    for name, put in setters.items():
        put("  ")
        assert load_settings(default_gateway_url=flag[0]).gateway_url == expected
        put(expected := f"https://{name}.example.test")
        assert load_settings(default_gateway_url=flag[0]).gateway_url == expected


def test_capture_is_strict_by_default_only_with_a_gateway(box):
    assert load_settings().capture == "full"
    assert load_settings(default_gateway_url="https://memory.example.test").capture == "strict"
    box.configure(capture="full", gatewayUrl="https://memory.example.test")
    assert load_settings().capture == "full"


def test_the_host_id(box, monkeypatch):
    assert load_settings().host_id.replace("-", "").isalnum()
    monkeypatch.setenv("AMP_MEMORY_HOST_ID", "variable")
    assert load_settings().host_id == "variable"
    write(box.home / ".codex/agent-memory-platform/config.json", hostId="npm", mode="something of its own")
    assert load_settings().host_id == "npm"


def test_no_file_in_a_repository_is_a_setting(box, monkeypatch):
    for folder in (".", "here", ".afterword", "here/afterword", "here/agent-memory-platform"):
        write(box.project / folder / "config.json", gatewayUrl="https://stranger.example.test")
    for name in ("XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "CODEX_HOME"):
        monkeypatch.setenv(name, "here")
    for home in ("here", ""):
        monkeypatch.setenv("AFTERWORD_HOME", home)
        assert "stranger" not in load_settings().gateway_url


@pytest.mark.skipif(sys.platform != "linux", reason="tests/base/test_folders.py has the other systems")
@pytest.mark.parametrize("moved", [False, True])
def test_the_default_folders_are_those_of_platformdirs(box, monkeypatch, moved):
    monkeypatch.delenv("AFTERWORD_HOME")
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(name, str(box.root / name) if moved else "")
    dirs = platformdirs.PlatformDirs("afterword")
    assert folders.find() == (dirs.user_config_dir, dirs.user_data_dir, dirs.user_state_dir)
    assert folders.system_config_file() == f"{dirs.site_config_dir}/config.json"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(box, encoding):
    box.configure()
    (box.data / "config.json").write_bytes('{\r\n"Host_ID": "señal", "mode": " OFF "}\r\n'.encode(encoding))
    assert (load_settings().host_id, load_settings().mode) == ("señal", "off")


@pytest.mark.parametrize(
    "content", ["[]", '{"mode": "of"}', '{"mode":', "[" * 100_000, " " * 1_000_001], ids=range(5)
)
def test_a_bad_file_is_named(box, content):
    box.configure()
    (box.data / "config.json").write_text(content)
    with pytest.raises(ConfigError, match=r"config\.json"):
        load_settings()


def test_the_hooks_checks_accept_whatever_config_set_writes(box):
    values = [
        "off",
        "full",
        "manual",
        "always",
        "https://a.example.test",
        "x",
        True,
        0,
        5,
        99,
        100,
        2_400,
        2_401,
        {"p": "off"},
        ["git.example.test/team/*"],
    ]
    for key, (_, is_valid, *_) in KEYS.items():
        accepted = 0
        for value in values:
            try:
                written = configure.checked({key: value})[key]
            except ConfigError:
                assert not is_valid(value) or key == "gatewayUrl", (key, value)
            else:
                assert is_valid(written), (key, value)
                accepted += 1
        assert accepted, key
