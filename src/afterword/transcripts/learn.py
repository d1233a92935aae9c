"""Run the hooks' capture rules over past sessions."""

import os
from collections.abc import Callable, Iterator, Sequence

from afterword import clients
from afterword.base.lean import digest
from afterword.capture.candidate import Candidate
from afterword.capture.prompt import from_prompt
from afterword.capture.reply import from_reply
from afterword.clients.history import ASSISTANT, TOOL, USER
from afterword.memory.checks import bounded
from afterword.memory.model import MAX_TEXT, Citation, Memory, Source
from afterword.redaction.redact import has_secret
from afterword.settings import Settings
from afterword.text.clean import printable
from afterword.text.fact_id import fact_id
from afterword.transcripts import reader
from afterword.transcripts.reader import Message, Transcript


def proposals(
    transcripts: Sequence[Transcript],
    settings: Settings,
    project: str,
    advance: Callable[[int], None],
    problems: list[str],
) -> list[Memory]:
    """Pending memories, oldest first. Of a fact that was said twice, the later is kept."""
    found = []
    for transcript in transcripts:
        try:
            for message in _candidates(transcript, settings):
                for proposed in _proposed(message, full=settings.capture == "full"):
                    found.append(_memory(proposed, message, transcript, settings.host_id, project))
        except OSError as error:
            problems.append(f"{os.fsdecode(transcript.path)}: {error.strerror}")
        advance(transcript.position)
    found.sort(key=lambda memory: memory.created_at)
    return list({memory.id: memory for memory in found}.values())


def _candidates(transcript: Transcript, settings: Settings) -> Iterator[Message]:
    """What the hooks would have been given: each prompt, and each turn's last message."""
    harness = clients.get(transcript.harness)
    reply, may_learn = None, True
    for message in _indexed(transcript):
        if message.speaker == USER:
            yield from filter(None, (reply, message))
            may_learn = True
        elif message.speaker == TOOL and not settings.learn_from_external_context:
            may_learn &= not harness.is_external(message.text)
        reply = message if message.speaker == ASSISTANT and may_learn else None
    if reply:
        yield reply


def _indexed(transcript: Transcript) -> Iterator[Message]:
    """Only as far as the index has read: nobody has checked that the rest is not private."""
    with open(os.fsdecode(transcript.path), "rb") as file:
        for entry in reader.entries(file):
            if entry.end > transcript.position:
                return
            yield from reader.messages(transcript.harness, entry.record)


def _proposed(message: Message, *, full: bool) -> list[Candidate]:
    if message.speaker == ASSISTANT:
        said = from_reply(message.text, full=full)
        found = [*said.notes, said.episode]
    else:
        text = printable(message.text)
        fact = from_prompt(text).remember
        found = [fact] if fact and not has_secret(text) else []
    return [candidate for candidate in found if candidate and len(candidate.text) <= MAX_TEXT]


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
