"""PostToolUse, which is installed only when `learnFromExternalContext` is false."""

from afterword.harnesses.event import Answer
from afterword.hooks.run import Run


def tool_used(run: Run) -> Answer:
    if run.event.external:
        run.keep(run.session._replace(external=True))
    return Answer()
