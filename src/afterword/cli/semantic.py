"""`afterword semantic`: turn recall by meaning on and off."""

import contextlib
from pathlib import Path

import click

from afterword.cli.common import progress, require_extra, say
from afterword.errors import ConfigError
from afterword.settings import load_settings
from afterword.text.clean import counted


@click.group()
def semantic() -> None:
    """Recall by meaning as well as by keyword."""


@semantic.command()
@click.argument("model", required=False)
def enable(model: str | None) -> None:
    """Fetch a sentence model and embed what is stored.

    MODEL is a folder, or a name on Hugging Face. The default is Xenova/all-MiniLM-L6-v2 (23 MB).
    """
    settings = load_settings()
    if settings.gateway_url:
        raise ConfigError(
            "The gateway does the recalling, so nothing is enabled here. "
            "Start it with `afterword serve --semantic-model NAME_OR_FOLDER`."
        )
    require_extra("semantic", "Recall by meaning")
    from afterword.store.semantic import models, setup
    from afterword.store.sqlite import SqliteStore

    found = models.locate(model or models.DEFAULT)
    with contextlib.closing(SqliteStore(settings.folders.database)) as store:
        embedded = setup.enable(store, Path(settings.folders.semantic), found, progress)
    say(f"Recall by meaning is on. Embedded {counted(embedded, 'memory', 'memories')}.")


@semantic.command()
def disable() -> None:
    """Delete the model and the vectors. The memories stay."""
    from afterword.store.semantic import setup

    removed = setup.disable(Path(load_settings().folders.semantic))
    say(
        "Recall by meaning is off; its model and vectors are deleted."
        if removed
        else "Recall by meaning is already off."
    )
