"""Something real from the user's own memory, with which `setup` ends."""

import contextlib

from afterword.errors import NotFoundError
from afterword.gateway import open_gateway
from afterword.memory.model import Selection
from afterword.redaction.redact import safe
from afterword.setup.onboarding.survey import Survey
from afterword.text.clean import one_line, shorten
from afterword.transcripts.sessions import database, search
from afterword.workspace.project import identify, label_of

_LONGEST = 200


def sample(survey: Survey) -> str:
    settings = survey.settings
    here = identify(survey.cwd, settings, record=False).key
    with contextlib.closing(open_gateway(settings)) as gateway:
        for status, heading in (
            ("active", "Your agents now know"),
            ("pending", "Waiting in `afterword review`"),
        ):
            for project in (here,) if settings.gateway_url else (here, ""):
                for memory in gateway.page(Selection(project, (status,), limit=1)).memories:
                    return _quoted(heading, memory.project, memory.text)
    for project in dict.fromkeys(session.project for session in reversed(survey.sessions)):
        with contextlib.suppress(NotFoundError), database.opened(settings.folders, project) as index:
            for session in search.recent(index):
                if opening := search.passage(index, session, 1):
                    return _quoted("Your agents can now look up what you said", project, opening.text)
    return 'The memory is still empty. Try a prompt such as "Remember that we deploy with make ship."'


def _quoted(heading: str, project: str, text: str) -> str:
    place = label_of(project) or "every project"
    return f"{heading}, in {place}:\n  {shorten(one_line(safe(text)), _LONGEST)}"
