"""The model's answer, which is untrusted."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from afterword.errors import BadReplyError
from afterword.memory.model import MAX_TEXT

_MOST_ITEMS = 100


class _Strict(BaseModel):
    # Some providers take only a schema that has no optional or unknown key, and no limit on lengths.
    model_config = ConfigDict(extra="forbid", strict=True)


class Note(_Strict):
    text: str
    kind: Literal["preference", "constraint", "decision", "pattern", "fact", "reference"]
    turn: int
    cues: list[str]
    files: list[str]
    commands: list[str]
    errors: list[str]
    replaces: str


class Repeat(_Strict):
    note: str
    turn: int


class Pair(_Strict):
    relation: Literal["same", "outdated", "contradict"]
    keep: str
    other: str


class Answer(_Strict):
    notes: list[Note]
    repeated: list[Repeat]
    pairs: list[Pair]


SCHEMA: dict[str, Any] = Answer.model_json_schema()


def parse(text: str, turns: int) -> Answer:
    """The answer to a request with this many turns. A code fence or a sentence may stand around it."""
    try:
        answer = Answer.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError:
        raise BadReplyError("the answer was not in the form that was asked for") from None
    cited = [note.turn for note in answer.notes] + [repeat.turn for repeat in answer.repeated]
    if not all(1 <= turn <= turns for turn in cited):
        raise BadReplyError("the answer cited a turn that was not sent")
    if len(cited) + len(answer.pairs) > _MOST_ITEMS or any(len(n.text) > MAX_TEXT for n in answer.notes):
        raise BadReplyError("the answer was too long")
    return answer
