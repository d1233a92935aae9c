"""What each mode allows."""

MODES = ("on", "recall-only", "learn-only", "off")


def recalls(mode: str) -> bool:
    return mode in ("on", "recall-only")


def learns(mode: str) -> bool:
    return mode in ("on", "learn-only")
