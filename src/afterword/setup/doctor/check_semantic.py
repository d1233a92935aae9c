"""What `doctor` says about recall by meaning."""

import os

from afterword.errors import AfterwordError
from afterword.settings import Settings
from afterword.store.semantic.index_sqlite import VectorFile
from afterword.store.semantic.local import VECTORS, checked_encoder

_AGAIN = "Run `afterword semantic enable` again, or `afterword semantic disable`."


def problem(settings: Settings) -> str | None:
    """The cause and the fix, each a sentence, or None if the model runs and matches the vectors."""
    folder = settings.folders.semantic
    if settings.gateway_url:
        return (
            "The gateway does the recalling, so the local model is unused. Run `afterword semantic disable`."
        )
    try:
        VectorFile(os.path.join(folder, VECTORS)).facts()["background"]
    except (AfterwordError, KeyError):
        return (
            f"The semantic vectors in {folder} are missing or damaged, so recall is by keyword only. {_AGAIN}"
        )
    try:
        checked_encoder(folder)
    except ImportError:
        return (
            "The `semantic` extra is missing or broken, so new memories are found by keyword only. "
            "Reinstall Afterword with that extra, or run `afterword semantic disable`."
        )
    except (AfterwordError, OSError):
        return (
            f"The semantic model in {folder} is missing, damaged or not the one that made the vectors, "
            f"so new memories are found by keyword only. {_AGAIN}"
        )
    return None
