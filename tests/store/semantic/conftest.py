import json
import re
import shutil
from pathlib import Path

import pytest

from afterword.errors import UnavailableError
from afterword.store.semantic import models


def downloaded(name):
    pytest.importorskip("onnxruntime", reason="the `semantic` extra is not installed")
    try:
        return models.locate(name)
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The real default model, with a vocabulary cut down to these tests' words so that enabling is quick."""
    folder = tmp_path_factory.mktemp("model")
    for file in models.files_in(downloaded(models.DEFAULT)):
        shutil.copyfile(file, folder / file.name)
    tests = " ".join(path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("*.py")).lower()
    words = set(re.findall("[a-z]+", tests))
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokenizer["model"]["vocab"] = {
        token
        if token in words or number < 2_000 or (len(token) == 3 and "##" in token)
        else f"[{number}]": number
        for token, number in tokenizer["model"]["vocab"].items()
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture(scope="session")
def safetensors_model():
    """The default model as it was first published, without an ONNX export."""
    from huggingface_hub import hf_hub_download

    downloaded(models.DEFAULT)
    files = ("config.json", "tokenizer.json", "model.safetensors")
    return Path(
        [hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", file) for file in files][-1]
    ).parent
