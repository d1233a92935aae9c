"""A guessed topic follows the text, and a chosen one stays.

Nothing stored tells the two apart: a topic is guessed if it is what `topic_of` makes of the text.
"""

from collections.abc import Sequence

from afterword.capture.candidate import topic_of
from afterword.memory.model import Memory


def is_guessed(memory: Memory) -> bool:
    return bool(memory.topic) and memory.topic == topic_of(memory.text)


def following(memory: Memory, earlier: Sequence[Memory]) -> Memory:
    """Guess the topic anew, if it was guessed for one of these earlier states.

    "staging runs on Heroku" becomes "staging runs on Fly" when the text does.
    """
    if any(
        state.topic == memory.topic and state.text != memory.text and is_guessed(state) for state in earlier
    ):
        return memory._replace(topic=topic_of(memory.text))
    return memory
