"""UserPromptSubmit: decide what a prompt needs. A trivial one returns before any store is imported."""

import os

from afterword.capture.prompt import PromptRequests, from_prompt, mode_request
from afterword.hooks.turn import Answer, Turn
from afterword.settings import TOKEN_BUDGETS, recalls
from afterword.text.clean import typed_text

_MODE_EFFECTS = {
    "on": "it recalls and learns",
    "recall-only": "it recalls, and stores nothing",
    "learn-only": "it learns, and recalls nothing",
    "off": "nothing is recalled, sent or stored",
}
# Where a client does not report compaction, the invitation may be gone by this many prompts.
_PROMPTS_BETWEEN = 12
_ASKED_WITHIN = 600  # characters at a prompt's start
# Every phrase that asks to go on holds one of these, so `handoff_text` is loaded only after a hit.
_GOING_ON = (
    "where|were we|was i|left|leave|catch me|pick|continu|resum|remain|next|carry on|going|go on|finish"
    "|take over|nde |bamos|ayer|falta|qued|retom|sigamos|seguimos"
)


def handle(turn: Turn, answer: Answer) -> None:
    text = "" if turn.event.agent else typed_text(turn.event.text)
    if not text:
        if not turn.event.agent:
            _start_untyped_turn(turn)
        return
    if switch := mode_request(text):
        mode, text = switch
        _set_mode(turn, answer, mode)
    asked = _requests(turn, text)
    is_first = not turn.session.facts.last_prompt
    _start_turn(turn, answer, asked, text, has_new_mode=bool(switch))
    invitation = _invitation_again(turn, has_new_mode=bool(switch))
    picked_up = _picked_up(turn, answer, text, is_first=is_first)
    recalled = ""
    if not asked.is_trivial:
        _tell_what_was_kept(turn, answer)
        dealt_with = _answer_requests(turn, answer, asked)
        if turn.session.facts.is_personal and turn.settings.is_beside and turn.has_folder:
            turn.here.leave_team_out()  # the prompt itself is not for the gateway either
        if turn.recalls and turn.settings.token_budget - answer.tokens_spent >= TOKEN_BUDGETS[0]:
            beside = " ".join((picked_up, invitation, *answer.told))
            recalled = _recall(turn, answer, _query(text, asked), dealt_with, beside)
    answer.give(picked_up, recalled, invitation)


def _requests(turn: Turn, text: str) -> PromptRequests:
    """Read the prompt's requests. With a gateway, also note whether its turn is to be kept from the team."""
    asked = from_prompt(text)
    if asked.is_trivial or not turn.has_gateway:
        return asked
    from afterword.capture.personal import is_personal, without_aside

    if (personal := is_personal(text)) != turn.session.facts.is_personal:
        turn.session.set(is_personal=personal)
    return from_prompt(without_aside(text)) if personal else asked


def _recall(turn: Turn, answer: Answer, query: str, dealt_with: list[str], beside: str) -> str:
    """Give what has changed since the last prompt, and then what bears on this one."""
    from afterword.hooks import inject

    found, excerpts = inject.recall(turn, answer, query, dealt_with, beside)
    turn.session.gather()  # the rest notes what is given, and a hook that times out gives nothing
    told = ""
    if found.news:
        from afterword.hooks import news

        told, found = news.tell(turn, answer, found, beside)
    inject.note_recalled(turn, found)
    return "\n".join(filter(None, (told, inject.give(turn, answer, found, excerpts, beside + told))))


def _start_untyped_turn(turn: Turn) -> None:
    """Mark a turn that brings a background task's result, which is as external or personal as its cause."""
    if turn.session.is_external or turn.session.facts.has_read_outside:
        turn.session.mark_external()
    if turn.session.is_external or turn.session.facts.is_personal:
        turn.tell_mcp_server()


def _set_mode(turn: Turn, answer: Answer, mode: str) -> None:
    answer.message_on_failure = "the mode was not changed"
    turn.set_mode(mode)
    answer.message_on_failure = ""
    if turn.has_locks and turn.mode != mode:
        answer.messages.append(
            f"your administrator has locked the mode, so it is {turn.mode}: {_MODE_EFFECTS[turn.mode]}."
        )
    else:
        answer.messages.append(f"{mode} for this session: {_MODE_EFFECTS[mode]}.")


def _start_turn(turn: Turn, answer: Answer, asked: PromptRequests, text: str, *, has_new_mode: bool) -> None:
    if not turn.is_probe:  # before anything else can fail
        answer.message_on_failure = (
            "the request to keep nothing could not be noted" if asked.keeps_nothing else ""
        )
        if asked.keeps_nothing:
            turn.session.withheld.set()
        turn.session.withheld.clear_if_ended()
        if asked.keeps_nothing or has_new_mode:  # an interrupted turn's list must not grow
            from afterword.workspace import edits

            edits.drop(turn.folders, turn.session.id)
    is_withheld = asked.keeps_nothing or turn.session.withheld.is_open
    if is_withheld and not asked.keeps_nothing and turn.learns:
        from afterword.memory.render import WITHHELD

        answer.messages.append("nothing of this turn will be kept either: the private one did not finish.")
        answer.told.append(WITHHELD)
    if asked.remember:
        from afterword.memory.render import NOT_SAVED

        answer.message_on_failure, answer.told_on_failure = "that was not saved", NOT_SAVED
    elif asked.forget and not asked.is_vague:
        answer.message_on_failure = "nothing was forgotten"
    else:
        answer.message_on_failure = ""
    turn.check_settings()
    is_question = text.endswith(("?", "？"))
    turn.session.start_turn("question" if is_question else "trivial" if asked.is_trivial else "real")
    is_restricted = (
        turn.own_mode or is_withheld or turn.session.outside.is_open or turn.session.facts.is_personal
    )
    if (is_restricted or not asked.is_trivial) and turn.has_folder and not turn.is_probe:
        from afterword.workspace import running

        turn.keep_mode()
        mode = turn.own_mode and turn.mode
        if is_withheld:  # which also holds for the MCP tools
            mode = "recall-only" if recalls(turn.mode) else "off"
        running.note_turn_start(turn.folders, turn.launch_key, turn.session.id, mode)
        turn.tell_mcp_server()


def _invitation_again(turn: Turn, *, has_new_mode: bool) -> str:
    """Ask for notes again, if the agent may lack the invitation. Nearly always this gives nothing."""
    invited = turn.session.facts.invited
    may_be_lost = invited and not turn.client.reports_compaction
    if (has_new_mode and not invited) or (may_be_lost and invited > _PROMPTS_BETWEEN):
        from afterword.hooks.inject import invitation

        return invitation(turn)
    if may_be_lost:
        turn.session.count_prompt()
    return ""


def _picked_up(turn: Turn, answer: Answer, text: str, *, is_first: bool) -> str:
    asking = text[:_ASKED_WITHIN]
    may_ask = any(map(asking.lower().__contains__, _GOING_ON.split("|")))
    if not (turn.captures_fully and may_ask and os.path.isdir(turn.folders.handoffs)):
        return ""
    from afterword.hooks import handoff

    return handoff.on_request(turn, answer, asking, is_first=is_first) if turn.recalls else ""


def _tell_what_was_kept(turn: Turn, answer: Answer) -> None:
    if turn.session.facts.kept and turn.learns and (kept := turn.session.take_kept()):
        from afterword.memory.render import kept_line

        answer.told.append(kept_line(kept))


def _answer_requests(turn: Turn, answer: Answer, asked: PromptRequests) -> list[str]:
    """Act on what the user asks outright. Give the ids concerned, which recall should not hand back."""
    ids = []
    if asked.forget:
        from afterword.hooks.forget import forget

        ids += forget(turn, answer, asked.forget, is_vague=asked.is_vague, by_subject=asked.by_subject)
        if not asked.is_vague and turn.has_folder and "team" in turn.here.troubles:
            from afterword.hooks.keep import tell_both

            tell_both(answer, "the team's memory is out of reach, so nothing was forgotten there")
    if asked.remember or asked.unclear or asked.keeps_nothing:
        from afterword.hooks.keep import answer_request

        ids += answer_request(turn, answer, asked)
    answer.message_on_failure = ""
    return ids


def _query(text: str, asked: PromptRequests) -> str:
    if not asked.keeps_nothing:
        return text
    from afterword.text.clean import without_private

    return without_private(text)
