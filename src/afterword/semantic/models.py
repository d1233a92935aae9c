"""Find a sentence model's files, in a folder or on Hugging Face."""

import logging
from pathlib import Path

from afterword.errors import ConfigError, UnavailableError

DEFAULT = "Xenova/all-MiniLM-L6-v2"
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
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        cached = (file for file in _WEIGHTS if isinstance(try_to_load_from_cache(name, file), str))
        weights = next(cached, None) or _weights_offered(name)
        for file in (weights, _CONFIG, TOKENIZER):
            found = try_to_load_from_cache(name, file)
            path = found if isinstance(found, str) else hf_hub_download(name, file)
    except ConfigError:
        raise
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        raise UnavailableError(
            f"{name} could not be downloaded from Hugging Face ({type(error).__name__}). "
            "Check the name and the network, or give the model's folder."
        ) from None
    return Path(path).parent


def _weights_offered(name: str) -> str:
    from huggingface_hub import list_repo_files

    offered = list_repo_files(name)
    weights = next((file for file in _WEIGHTS if file in offered), None)
    if weights is None or TOKENIZER not in offered:
        raise ConfigError(f"{name} is not a sentence model that Afterword can run. It needs {_NEEDS}.")
    return weights
