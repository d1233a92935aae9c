"""Where each recent session left off, for the next one. docs/handoff.md describes it."""

ASKED_WITHIN = 600  # characters at a prompt's start
# Every phrase in `asking` holds one of these. Each prompt is checked, so those rules load only after a hit.
_HINTS = (
    "where|were we|was i|left|leave|catch me|pick|continu|resum|remain|next|carry on|going|nde |bamos|ayer"
)
_HINTS += "|falta|qued|retom|sigamos|seguimos"


def may_ask_to_go_on(prompt: str) -> bool:
    return any(map(prompt[:ASKED_WITHIN].lower().__contains__, _HINTS.split("|")))
