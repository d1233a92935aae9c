"""What is asked of the model hub, which is scripted here."""

import hashlib
import sys
from pathlib import Path

import pytest

from afterword.store.semantic.models import DEFAULT, REVISIONS
from tests.gateway.mock import serving
from tests.sandbox import REPOSITORY
from tests.setup.support import write

pytest.importorskip("huggingface_hub", reason="the `semantic` extra is not installed")

FILES = ("onnx/model_quantized.onnx", "config.json", "tokenizer.json")
PINNED, OTHER = REVISIONS[DEFAULT], "a" * 40


def answer(handler):
    if "/tree/" in handler.path:
        handler.answer(200, [{"type": "file", "path": file, "size": 2, "oid": "0"} for file in FILES])
    else:
        commit, tag = PINNED if PINNED in handler.path else OTHER, hashlib.sha1(handler.path.encode())
        body = b"" if handler.command == "HEAD" else b"{}"
        handler.answer(200, body, Content_Length=2, X_Repo_Commit=commit, ETag=tag.hexdigest())


@pytest.fixture
def hub(box):
    with serving(answer) as server, pytest.MonkeyPatch.context() as patch:
        handler = server.RequestHandlerClass
        patch.setattr(handler, "do_HEAD", handler.do_GET, raising=False)
        box.env |= {"HF_ENDPOINT": server.url, "HF_HOME": str(box.home / "hf"), "AI_AGENT": "codex"}
        yield server


def locate(box, name):
    script = "import sys; from afterword.store.semantic import models; print(models.locate(sys.argv[1]))"
    result = box.run(sys.executable, "-c", script, name)
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip())


@pytest.mark.parametrize(
    ("name", "asked", "commit"), [(DEFAULT, PINNED, PINNED), ("some/model", "main", OTHER)]
)
def test_one_revision_is_fetched_once_and_nothing_is_told(box, hub, name, asked, commit):
    folder = locate(box, name)
    assert folder.name == commit and all((folder / file).is_file() for file in FILES)
    assert all(f"/{asked}" in seen.path and "agent/" not in str(seen.headers) for seen in hub.seen)
    hub.seen.clear()
    assert (locate(box, name), hub.seen) == (folder, [])


def test_a_download_from_before_the_pin_is_used_without_the_network(box, hub):
    cache = box.home / "hf/hub" / f"models--{DEFAULT.replace('/', '--')}"
    write(cache / "refs/main", OTHER)
    for file in FILES:
        write(cache / "snapshots" / OTHER / file, "{}")
    assert (locate(box, DEFAULT).name, hub.seen) == (OTHER, [])


def test_every_model_that_the_manual_serves_is_pinned():
    lines = (REPOSITORY / "docs/team.md").read_text().splitlines()
    named = {line.split()[3] for line in lines if line.startswith("afterword serve --semantic-model")}
    assert named and named <= REVISIONS.keys()
