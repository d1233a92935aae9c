"""What the hooks would give a new session and its first prompt. Nothing is saved, forgotten or counted."""

from typing import NamedTuple

from afterword.capture.prompt import from_prompt, mode_request, without_private
from afterword.gateway.protocol import Gateway
from afterword.memory import render
from afterword.memory.model import MAX_QUERY, ContextRequest, Preview, RecallRequest
from afterword.redaction.redact import safe_ends
from afterword.settings import Settings, learns, recalls
from afterword.text.clean import typed_text

HOOK_ROOM = 8_750  # the bytes of notes that one answer of a hook can hold, whatever the budget


class Trial(NamedTuple):
    preview: Preview
    #: Why the hook would not search for the prompt: "untyped", "trivial" or "mode".
    silence: str = ""
    is_request: bool = False  # to remember or forget, which the hook would carry out first


def start_request(settings: Settings, project: str) -> ContextRequest:
    invites = settings.invite_notes != "never" and settings.capture == "full"
    # In the hook's JSON, a line break takes two bytes, and so do the quotation marks around the whole.
    beside = len(render.INVITATION) + render.INVITATION.count("\n") + 2
    room = HOOK_ROOM - (beside if invites and learns(settings.mode_in(project)) else 0)
    return ContextRequest(project, budget=min(settings.token_budget, room // render.BYTES_PER_TOKEN))


def try_prompt(gateway: Gateway, settings: Settings, project: str, prompt: str) -> Trial:
    """In the order of `hooks.prompt.user_prompt`."""
    start, typed = start_request(settings, project), typed_text(prompt)
    mode, text = mode_request(typed) or (settings.mode_in(project), typed)
    heard = from_prompt(text)
    if not (typed and recalls(mode)) or heard.is_trivial:
        return Trial(
            gateway.preview(start), "untyped" if not typed else "trivial" if recalls(mode) else "mode"
        )
    query = safe_ends(without_private(text) if heard.keeps_nothing else text, MAX_QUERY)
    budget = min(settings.token_budget, HOOK_ROOM // render.BYTES_PER_TOKEN)
    preview = gateway.preview(start, RecallRequest(query, project, budget=budget))
    return Trial(preview, is_request=bool(heard.remember or heard.forget))
