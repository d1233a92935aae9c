"""What `doctor` reports. A finding holds no prompt, memory or credential, so a report can be shared."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    subject: str  # a harness's name, or "memory"
    check: str
    level: Literal["ok", "note", "warning", "problem"]  # a problem makes `doctor` exit 1
    message: str
    fix: str = ""
