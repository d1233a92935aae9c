"""One protocol: embedded, over HTTP, or the one beside the other."""

from __future__ import annotations

from afterword.base.lean import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from afterword.gateway.protocol import Gateway
    from afterword.settings import Settings


class Reach(NamedTuple):
    """What a caller in one folder may ask of the two stores."""

    project: str = ""
    fork: str = ""  # the key that its memories had in either store, before it counted as its upstream
    alias: str = ""  # the key that they had in the person's store, before there was a gateway
    asks_team: bool = True
    for_person: bool = False  # the answers go to no model, so they may hold notes of the scope `me`


def open_gateway(
    settings: Settings,
    *,
    deadline: float | None = None,
    may_run_model: bool = True,
    reach: Reach | None = None,
) -> Gateway:
    """The configured gateway. `deadline` is a `time.monotonic()`. Hooks may not run a sentence model."""
    if settings.gateway_url and (settings.personal_notes or settings.team_projects is not None):
        from afterword.gateway.beside import Beside
        from afterword.gateway.stores import Stores

        return Beside(Stores(settings, reach or Reach(), deadline, may_run_model))
    if settings.gateway_url:
        from afterword.gateway.http import HttpGateway

        return HttpGateway(settings, deadline)
    from afterword.gateway.embedded import open_embedded

    return open_embedded(
        settings, deadline, may_run_model=may_run_model, for_person=bool(reach and reach.for_person)
    )


def lacking(store: str, error: Exception) -> str:
    """Word one of `Beside.troubles` for a person."""
    whose = "the team's" if store == "team" else "your own"
    return f"This leaves out {whose} memory. {error}"
