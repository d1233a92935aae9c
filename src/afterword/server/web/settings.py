"""Settings: this machine's under `afterword ui`, and only facts to read on a team gateway."""

from typing import NamedTuple

from starlette.responses import Response

from afterword.errors import ConfigError, RefusedError
from afterword.server.web.visit import Visit, redirect
from afterword.settings import DEADLINES, KEYS, TOKEN_BUDGETS, load_settings
from afterword.workspace import configure

_ON_OFF = {"true": "On", "false": "Off"}


class Setting(NamedTuple):
    label: str
    help: str
    choices: dict[str, str] | None = None  # None: a number
    bounds: tuple[float, float] = (0, 0)
    step: str = "1"


#: By key in config.json. Where memories and credentials go, and what runs, is never set from a browser.
EDITABLE = {
    "mode": Setting(
        "Mode",
        "In every project that has no mode of its own. Off erases nothing.",
        {"on": "Recall and learn", "recall-only": "Recall only", "learn-only": "Learn only", "off": "Off"},
    ),
    "reviewPolicy": Setting(
        "Review policy",
        "Whether a proposal can be recalled before you approve it. A team gateway has its own policy.",
        {"auto": "Auto: recall it, marked unreviewed", "manual": "Manual: wait for approval"},
    ),
    "capture": Setting(
        "Capture",
        "Strict takes finished work and requests. Full adds the agent's notes.",
        {"full": "Full", "strict": "Strict"},
    ),
    "inviteNotes": Setting(
        "Invite notes",
        "Ask the agent to end a reply with a note when it learns something lasting. Needs full capture.",
        {"auto": "Except in headless runs", "always": "Always", "never": "Never"},
    ),
    "learnFromExternalContext": Setting(
        "Learn from external context", "Capture from turns that used web or MCP tools.", _ON_OFF
    ),
    "receipts": Setting("Receipts", "Show a line in the agent when memories are used.", _ON_OFF),
    "tokenBudget": Setting("Token budget", "The most that one injection may take.", bounds=TOKEN_BUDGETS),
    "deadlineSeconds": Setting(
        "Deadline",
        "Seconds after which a hook gives up and lets the prompt through.",
        bounds=DEADLINES,
        step="any",
    ),
}


def show_settings(visit: Visit, error: ConfigError | None = None) -> Response:
    if not visit.site.is_local:
        return visit.show("settings", local=None)
    settings = load_settings()
    values = {key: _as_text(getattr(settings, KEYS[key].field)) for key in EDITABLE}
    code = 400 if error else 200
    return visit.show("settings", code, local=settings, editable=EDITABLE, values=values, error=error)


def save_settings(visit: Visit) -> Response:
    if not visit.site.is_local:
        raise RefusedError("A team gateway's settings are its operator's. For yours, run `afterword ui`.")
    # Only what was changed on the page: defaults stay unset, and a change made elsewhere since stays too.
    form = visit.form
    changes = {
        key: form[key] or None for key in EDITABLE if key in form and form[key] != form.get(f"was-{key}")
    }
    try:
        configure.update(changes)
    except ConfigError as error:
        return show_settings(visit, error)
    return redirect(visit.link("/settings", done="settings"))


def _as_text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()
