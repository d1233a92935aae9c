"""One protocol, with an embedded side and an HTTP side."""

from __future__ import annotations

from afterword.base.lean_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afterword.gateway.protocol import Gateway
    from afterword.settings.load import Settings


def open_gateway(settings: Settings, *, deadline: float | None = None) -> Gateway:
    """The configured gateway. Hooks pass a `time.monotonic()` deadline, which also rules out slow work."""
    if settings.gateway_url:
        from afterword.gateway.http import HttpGateway

        return HttpGateway(settings, deadline)
    from afterword.gateway.embedded import open_embedded

    return open_embedded(settings, deadline)
