"""One protocol, with an embedded side and an HTTP side."""

from __future__ import annotations

from afterword.base.lean import TYPE_CHECKING

if TYPE_CHECKING:
    from afterword.gateway.protocol import Gateway
    from afterword.settings import Settings


def open_gateway(settings: Settings, *, deadline: float | None = None, may_run_model: bool = True) -> Gateway:
    """The configured gateway. `deadline` is a `time.monotonic()`. Hooks may not run a sentence model."""
    if settings.gateway_url:
        from afterword.gateway.http import HttpGateway

        return HttpGateway(settings, deadline)
    from afterword.gateway.embedded import open_embedded

    return open_embedded(settings, deadline, may_run_model=may_run_model)
