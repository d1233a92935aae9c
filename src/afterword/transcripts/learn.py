"""Run the hooks' capture rules over past sessions."""

import os
from collections.abc import Callable, Iterator, Sequence

from afterword.base.lean import digest
from afterword.capture.candidate import Candidate
from afterword.capture.prompt import from_prompt
from afterword.capture.reply import from_reply
from afterword.memory.checks import bounded
from afterword.memory.model import MAX_TEXT, Citation, Memory, Source
from afterword.redaction.redact import has_secret
from afterword.settings import Settings
from afterword.text.clean import printable
from afterword.text.fact_id import fact_id
from afterword.transcripts.catalogue import erased_lines
from afterword.transcripts.reader import Message, Transcript, Turn, turns


def proposals(
    transcripts: Sequence[Transcript],
    settings: Settings,
    project: str,
    advance: Callable[[int], None],
    problems: list[str],
) -> list[Memory]:
    """Gather pending memories, oldest first. Of a fact that was said twice, the later is kept."""
    found, erased = [], erased_lines(settings.folders)
    for transcript in transcripts:
        try:
            # Only as far as the index has read: nobody has checked that the rest is not private.
            for turn in turns(transcript, transcript.position):
                for message, candidate in _candidates(turn, settings):
                    if len(candidate.text) <= MAX_TEXT and not erased.are_in(candidate.text, *turn.texts):
                        memory = _memory(candidate, message, transcript, settings.host_id, project)
                        is_own_word = message is turn.prompt and not message.is_scripted
                        found.append(memory._replace(external=turn.external and not is_own_word))
        except OSError as error:
            problems.append(f"{os.fsdecode(transcript.path)}: {error.strerror}")
        advance(transcript.position)
    found.sort(key=lambda memory: memory.created_at)
    return list({memory.id: memory for memory in found}.values())


def _candidates(turn: Turn, settings: Settings) -> Iterator[tuple[Message, Candidate]]:
    """Find what the hooks would have found in the prompt and in the final reply."""
    typed = printable(turn.prompt.text)
    if (fact := from_prompt(typed).remember) and not has_secret(typed):
        yield turn.prompt, fact
    if turn.reply.text and (settings.learn_from_external_context or not turn.has_read_outside):
        said = from_reply(turn.reply.text, full=settings.capture == "full")
        for candidate in filter(None, (*said.notes, said.episode)):
            yield turn.reply, candidate


def _memory(
    candidate: Candidate, message: Message, transcript: Transcript, host: str, project: str
) -> Memory:
    turn = digest("turn", transcript.session, str(message.fingerprint))[:32]
    return Memory(
        candidate.text,
        id=digest("learn", project, fact_id(candidate.text))[:32],
        project=project,
        kind=candidate.kind,
        topic=candidate.topic,
        status="pending",
        origin=candidate.origin,
        cues=bounded(candidate.cues),
        files=tuple(Citation(path, "") for path in bounded(candidate.files)),
        commands=bounded(candidate.commands),
        errors=bounded(candidate.errors),
        reviewed=False,
        source=Source(transcript.harness, host, transcript.session, turn),
        created_at=message.at,
        updated_at=message.at,
    )
