"""The preview: what the hooks would give a new session. Nothing is saved or counted."""

from starlette.responses import Response

from afterword.errors import InvalidError
from afterword.hooks.rehearsal import rehearse_at
from afterword.memory import render
from afterword.server.web.visit import Visit, number
from afterword.settings import TOKEN_BUDGETS, recalls
from afterword.workspace.git import branch_of
from afterword.workspace.workspace import branch_named, folder_named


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
        settings, team = (
            visit.settings._replace(token_budget=budget),
            None if visit.site.is_local else visit.gateway,
        )
        trial = rehearse_at(settings, visit.project, (root, branch, folder), prompt, team)
    form = {"prompt": prompt, "budget": budget, "budgets": TOKEN_BUDGETS, "branch": branch, "folder": folder}
    facts = {"mode": mode, "recalls": recalls(mode), "root": root, "tokens": render.tokens}
    return visit.show("preview", 400 if error else 200, trial=trial, error=error, **form, **facts)
