import pytest

from afterword.text.terms import terms
from afterword.transcripts.questions import question_in
from afterword.transcripts.recall import _HINTS

ASKING = {
    "What did we decide last week about the cache?": "cache",
    "what did we decide about session cookies": "session cookies",
    "Remind me what we discussed about invoice rounding.": "invoice rounding",
    "Why did we pick Buildkite?": "Buildkite",
    "ok, how did you fix the flaky login test yesterday?": "fix flaky login test",
    "The import hangs. Did we ever discuss this?": "import hangs",
    "Have we seen this deadlock before?": "seen deadlock",
    "Do you remember when we moved to `pnpm`?": "moved pnpm",
    "In our last conversation, what was said about backups?": "backups",
    "What did I tell you in a previous session about tabs?": "tabs",
    "What was decided on Tuesday about retries?": "retries",
    "Where did we leave off?": "",
    "What did we do yesterday?": "",
    "¿Qué decidimos la semana pasada sobre la caché?": "caché",
    "recuerdame que acordamos sobre los despliegues": "despliegues",
    "¿Cómo arreglaste el índice ayer?": "arreglaste índice",
    "¿De qué hablamos la última vez?": "",
}
NOT_ASKING = (
    "Fix the cache.",
    "How do we deploy?",
    "We decided to use Redis, so add the client.",
    "We decided on Redis, right?",
    "Fix the bug from last week.",
    "What were last week's sales?",
    "Can you show yesterday's orders in the dashboard?",
    "Why is the previous session not cleared on logout?",
    "Why did you delete that file?",
    "What did we just change?",
    "Did we break the build?",
    "What do we need to ship on Monday?",
    "Can we add a filter for last month?",
    'Change the heading to "What did we decide last week?"',
    "Remember that we decided on Redis.",
    "Recuerda que decidimos usar Redis.",
    "¿Cómo desplegamos?",
    "¿Podemos mostrar las ventas de ayer?",
    "<task-notification>What did we decide last week?</task-notification>",
)


@pytest.mark.parametrize(("prompt", "subject"), ASKING.items())
def test_a_question_about_earlier_work_gives_its_subject(prompt, subject):
    assert any(hint in prompt.lower() for hint in _HINTS.split("|"))
    assert question_in(prompt).subject == terms(subject)


@pytest.mark.parametrize("prompt", NOT_ASKING)
def test_other_prompts_are_no_such_question(prompt):
    assert question_in(prompt) is None
