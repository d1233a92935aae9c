"""The preview: what the hooks would give a new session. Nothing is saved or counted."""

from typing import NamedTuple

from starlette.responses import Response

from afterword.capture.prompt import from_prompt, mode_request
from afterword.errors import InvalidError
from afterword.memory import render
from afterword.memory.model import MAX_QUERY, Preview, RecallRequest
from afterword.redaction.redact import safe_ends
from afterword.server.web.visit import Visit, invitation, number, start_request
from afterword.settings import TOKEN_BUDGETS, recalls
from afterword.text.clean import typed_text, without_private
from afterword.workspace.fitter import Fitter
from afterword.workspace.git import branch_of
from afterword.workspace.workspace import branch_named, folder_named


class Trial(NamedTuple):
    preview: Preview
    start_block: str
    prompt_block: str
    #: Why the hook would not search for the prompt: "untyped", "trivial" or "mode".
    silence: str
    is_request: bool  # to remember or forget, which the hook would carry out first


def show(visit: Visit) -> Response:
    budget = number(visit, "budget", visit.settings.token_budget)
    if not TOKEN_BUDGETS[0] <= budget <= TOKEN_BUDGETS[1]:
        raise InvalidError("The budget must be from {:,} to {:,} tokens.".format(*TOKEN_BUDGETS))
    here, typed = visit.checkout(visit.project), {**visit.query, **visit.form}
    root, prompt = here.project.root if here else "", visit.form.get("prompt", "").replace("\r\n", "\n")
    branch, folder = typed.get("branch", root and branch_of(root)), typed.get("folder", "")
    trial, error, mode = None, "", visit.settings.mode_in(visit.project)
    try:
        branch, folder = branch_named(here, branch), folder_named(here, folder, root)
    except InvalidError as slip:
        error = str(slip)
    if visit.project and not error:
        trial = _try(visit, prompt, budget, root, branch, folder)
    form = {"prompt": prompt, "budget": budget, "budgets": TOKEN_BUDGETS, "branch": branch, "folder": folder}
    facts = {"mode": mode, "recalls": recalls(mode), "root": root, "tokens": render.tokens}
    return visit.show("preview", 400 if error else 200, trial=trial, error=error, **form, **facts)


def _try(visit: Visit, prompt: str, budget: int, root: str, branch: str, folder: str) -> Trial:
    """Start a session and put the prompt to it, in the hooks' order."""
    settings, project, typed = visit.settings._replace(token_budget=budget), visit.project, typed_text(prompt)
    fitter = Fitter(settings, root, branch, folder, record=False)
    own_mode, text = mode_request(typed) or ("", typed)
    mode, asked = settings.mode_in(project, own_mode), from_prompt(text)
    silence = "untyped" if not typed else "mode" if not recalls(mode) else "trivial" * asked.is_trivial
    query = safe_ends(without_private(text) if asked.keeps_nothing else text, MAX_QUERY)
    request = RecallRequest(query, project, budget=fitter.budget(budget), **fitter.place)
    found = visit.gateway.preview(
        start_request(settings, project, **fitter.place), None if silence else request
    )
    opening, shown, _ = fitter.opening(found.start, invitation(settings, project))
    left_out = found.start.left_out + len(found.start.shown) - len(shown)
    lines, _ = fitter.recalled(found.results)
    return Trial(
        found._replace(start=found.start._replace(shown=tuple(shown), left_out=left_out)),
        render.frame(opening, at_start=True) if opening else "",
        render.frame(lines) if lines else "",
        silence,
        not silence and bool(asked.remember or asked.forget),
    )
