"""One memory for coding agents. What `__all__` names is the Python API; every other module is internal."""

from afterword.base.lean import TYPE_CHECKING

if TYPE_CHECKING:
    from afterword.api import ProjectMemory, open_memory
    from afterword.errors import AfterwordError
    from afterword.memory.model import Memory

__version__ = "0.3.0"
__all__ = ["AfterwordError", "Memory", "ProjectMemory", "open_memory"]

_HOMES = {"AfterwordError": "errors", "Memory": "memory.model", "ProjectMemory": "api", "open_memory": "api"}


def __getattr__(name: str) -> object:
    """Load the API on first use, since every hook imports this file."""
    if name not in _HOMES:
        raise AttributeError(f"module 'afterword' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"afterword.{_HOMES[name]}"), name)
