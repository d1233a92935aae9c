"""One folder's memory, as the command line, MCP, the Python API and the hooks all use it."""

from __future__ import annotations

from functools import cached_property

from afterword.base.lean import TYPE_CHECKING, Any
from afterword.gateway import open_gateway
from afterword.memory.model import Draft, Source
from afterword.workspace.project import identify

if TYPE_CHECKING:
    from collections.abc import Iterable

    from afterword.gateway.protocol import Gateway
    from afterword.settings import Settings


class Workspace:
    """The settings, the folder's project, and a gateway that opens on first use. Close it afterwards."""

    def __init__(
        self,
        folder: str,
        settings: Settings,
        *,
        record: bool = True,
        deadline: float | None = None,
        may_run_model: bool = True,
    ) -> None:
        """Without `record`, nothing is written about the project. The others are as for `open_gateway`."""
        self.settings = settings
        self.project = identify(folder, settings, record=record)
        self._deadline, self._may_run_model = deadline, may_run_model

    @cached_property
    def gateway(self) -> Gateway:
        return open_gateway(self.settings, deadline=self._deadline, may_run_model=self._may_run_model)

    def draft(
        self,
        text: str,
        origin: str,
        *,
        harness: str = "",
        session: str = "",
        turn: str = "",
        files: Iterable[str] = (),
        **fields: Any,
    ) -> Draft:
        """A draft for this project, with its source, and citing `files` and those in its text."""
        from afterword.workspace.citations import cite

        source = Source(harness, self.settings.host_id, session, turn)
        return Draft(
            text,
            self.project.key,
            origin,
            source=source,
            files=cite(text, self.project.root, files),
            **fields,
        )

    def close(self) -> None:
        if "gateway" in vars(self):
            self.gateway.close()
