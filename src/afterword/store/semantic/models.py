"""Find a sentence model's files, in a folder or on Hugging Face."""

import logging
import os
from pathlib import Path

from afterword.errors import ConfigError, UnavailableError

DEFAULT = "Xenova/all-MiniLM-L6-v2"
#: The commits of the models that the manual names. Any other model is fetched from its main branch.
REVISIONS = {
    DEFAULT: "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
TOKENIZER = "tokenizer.json"
_CONFIG = "config.json"
# In order of preference. The quantized export recalls as well, and is a quarter of the size.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)
_NEEDS = f"{TOKENIZER} and one of {', '.join(_WEIGHTS[2:])}"


def locate(model: str) -> Path:
    """The folder of a model that is given by its folder or by its name on Hugging Face."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder
    if folder.exists() or model.startswith((".", "/", "~")) or model.count("/") != 1:
        raise ConfigError(f"{model} is not a folder. Give a model's folder, or a name such as {DEFAULT}.")
    return _download(model)


def weights_in(folder: Path) -> Path:
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    if weights is None or not (folder / TOKENIZER).is_file():
        raise ConfigError(f"{folder} does not hold a sentence model. It needs {_NEEDS}.")
    return weights


def files_in(folder: Path) -> list[Path]:
    """What is needed to run the model in this folder."""
    return [path for path in (weights_in(folder), folder / TOKENIZER, folder / _CONFIG) if path.is_file()]


def _download(name: str) -> Path:
    """Fetch into Hugging Face's own cache, which also serves when the network does not."""
    # Read on import. Without it, each request tells the hub which coding agent is running us.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    revision = REVISIONS.get(name, "main")
    try:
        # 0.1.0 fetched "main", and a gateway's vectors were made with whatever that was then.
        if folder := _cached(name, revision) or _cached(name, "main"):
            return folder
        for file in (_weights_offered(name, revision), _CONFIG, TOKENIZER):
            path = hf_hub_download(name, file, revision=revision)
    except ConfigError:
        raise
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        raise UnavailableError(
            f"{name} could not be downloaded from Hugging Face ({type(error).__name__}). "
            "Check the name and the network, or give the model's folder."
        ) from None
    return Path(path).parent


def _cached(name: str, revision: str) -> Path | None:
    """The folder of this revision, if all that it needs has been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    found = {
        file: path
        for file in (*_WEIGHTS, _CONFIG, TOKENIZER)
        if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str)
    }
    is_whole = _CONFIG in found and TOKENIZER in found and not found.keys().isdisjoint(_WEIGHTS)
    return Path(found[TOKENIZER]).parent if is_whole else None


def _weights_offered(name: str, revision: str) -> str:
    from huggingface_hub import list_repo_files

    offered = list_repo_files(name, revision=revision)
    weights = next((file for file in _WEIGHTS if file in offered), None)
    if weights is None or TOKENIZER not in offered:
        raise ConfigError(f"{name} is not a sentence model that Afterword can run. It needs {_NEEDS}.")
    return weights
