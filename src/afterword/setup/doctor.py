"""`doctor`: the order of all its checks, and those of the settings, the store and the project."""

import contextlib
import os
import time
from collections.abc import Iterator
from functools import partial

from afterword import clients
from afterword.base import folders
from afterword.base.folders import is_place
from afterword.base.program import typed
from afterword.clients import config
from afterword.errors import AfterwordError
from afterword.gateway import open_gateway
from afterword.gateway.protocol import Gateway
from afterword.memory.model import ContextRequest, RecallRequest
from afterword.settings import Settings, load_settings, locked_mode
from afterword.setup import client_checks, hooks_file, mcp, runtime
from afterword.setup.report import Finding
from afterword.store import backups, repair
from afterword.text.clean import counted
from afterword.transcripts import progress
from afterword.transfer.sync.progress import states
from afterword.workspace import configure, following, outcomes
from afterword.workspace.aliases import Aliases
from afterword.workspace.project import Project, has_notes, identify, upstream_of

_finding = partial(Finding, "memory")

_ENABLE_AGAIN = "Run `afterword semantic enable` again, or `afterword semantic disable`."


def examine(cwd: str, hints: list[Finding]) -> list[Finding]:
    """Run every check, in the order of the report. `hints` are further findings about the memory."""
    try:
        settings = load_settings()
        findings = list(_check_memory(settings, cwd))
    except AfterwordError as error:
        settings, findings = None, [_failed("settings", error)]
    findings += hints
    present = config.present()
    hooks = {name: hooks_file.registrations(clients.get(name), cwd) for name in clients.NAMES}
    if all(hook.route == "npm" for found in hooks.values() for hook in found):
        message = "No coding agent has Afterword's hooks here."
        findings.append(_finding("hooks", "problem", message, "Run `afterword setup`."))
    program = runtime.planned().program
    for name, found in hooks.items():
        client, routes = clients.get(name), {hook.route for hook in found}
        if found or client in present:
            findings += client_checks.check(client, found, settings, cwd)
        findings += client_checks.history(name)
        if routes - {"npm"} or mcp.registered(client):
            findings += mcp.check(client, program, cwd, settings, by_plugin="plugin" in routes)
    return findings


def _check_memory(settings: Settings, cwd: str) -> Iterator[Finding]:
    project = identify(cwd, settings, record=False)
    yield from _settings(settings, project)
    yield _finding("store", "ok", f"Store: {describe_store(settings)}.")
    try:
        if settings.has_own_store:
            yield from _file(settings.folders.database)
            yield from _sync(settings)
        # Two stores would cover for each other's failure, so the one that this project depends on is asked.
        is_own = settings.is_beside and not settings.is_teams(project.key)
        alone = settings._replace(personal_notes=False, team_projects=None)
        alone = alone._replace(gateway_url="") if is_own else alone
        with contextlib.closing(open_gateway(alone)) as gateway:
            if is_own or not settings.gateway_url or settings.is_teams(project.key):
                yield from _gateway(gateway, alone, project)
            with contextlib.suppress(AfterwordError):  # a gateway that is not ours lists no projects
                if project.former and not dict(gateway.projects()).get(project.former):
                    project = project._replace(former="")
    except AfterwordError as error:
        yield _failed("gateway", error)
    yield from _project(project)
    yield from _team(settings, project)
    yield from _joined_remotes(settings)
    yield _dropped(settings)
    yield from _distilling(settings)
    if os.path.exists(settings.folders.semantic):
        yield _semantic(settings)


def describe_store(settings: Settings) -> str:
    if settings.gateway_url:
        own = f"your own, in {settings.folders.database}, beside " * settings.personal_notes
        return f"{own}the gateway {settings.gateway_url}, from {settings.gateway_source}"
    return f"embedded, in {settings.folders.database}, since {settings.gateway_source}"


def _settings(settings: Settings, project: Project) -> Iterator[Finding]:
    for path in (settings.folders.config_file, folders.system_config_file()):
        if unknown := configure.unknown_keys(path):
            message = f"{path} has keys that nothing reads: {', '.join(unknown)}."
            yield _finding("settings", "warning", message, "`afterword config list` shows the right names.")
    if overruled := settings.overruled_in(project.key):
        yield _finding("settings", "note", f"Here {overruled}", "Remove your own value.")
    if (mode := settings.mode_in(project.key)) != "on":
        by_variable = folders.variable("AFTERWORD_MODE")
        fix = "Unset AFTERWORD_MODE." if by_variable else "If that is not what you want: `afterword mode on`."
        if mode == locked_mode(settings.locks or {}, project.key):
            fix = "Your administrator has locked it."
        yield _finding("mode", "note", f"The mode here is {mode}.", fix)
    if settings.gateway_source == "AMP_MEMORY_GATEWAY_URL":
        message = (
            "An agent started without AMP_MEMORY_GATEWAY_URL, or before it was set, may use another store."
        )
        yield _finding(
            "store", "note", message, f"Run `afterword config set gatewayUrl {settings.gateway_url}`."
        )


def _file(database: str) -> Iterator[Finding]:
    """Check the database and its backups. Raises if the store is damaged."""
    if loss := repair.loss(database):
        fix = f"Run `afterword repair`, or delete {backups.folder_of(database)} if you meant to start afresh."
        yield _finding("backup", "problem", loss, fix)
    elif older := backups.rotating(database):
        yield _finding("backup", "ok", f"The store is whole. Last backup: {backups.taken_at(older[0])}.")
    elif os.path.exists(database):
        yield _finding("backup", "ok", "The store is whole. It has no backup yet; the hooks make one daily.")


def _sync(settings: Settings) -> Iterator[Finding]:
    for one in states(settings):
        message = f"Sync{' with teammates' if one.remote.project else ''}: {one.summary}"
        if one.last.failure or one.last.skipped:  # being offline is normal, so it is no problem
            yield _finding(
                "sync", "warning", message, "Run `afterword sync`; `afterword sync status` says more."
            )
        else:
            yield _finding("sync", "ok", message)


def _gateway(gateway: Gateway, settings: Settings, project: Project) -> Iterator[Finding]:
    gateway.context(ContextRequest(project.key, settings.host_id))
    if settings.gateway_url:
        gateway.recall(RecallRequest("afterword doctor", project.key))
    try:
        status = gateway.status()
    except AfterwordError:
        if not settings.gateway_url:
            raise
        message = (
            "The gateway understands context and recall, but is not Afterword's, so proposals are untested."
        )
        yield _finding(
            "gateway", "note", message, "Check later that `afterword doctor` counts none as dropped."
        )
        return
    caller = f", as {status.caller.name} ({status.caller.role})" if status.caller.name else ""
    yield _finding(
        "gateway", "ok", f"Reached it{caller}. Review policy: {status.policy}. Capture: {settings.capture}."
    )
    for warning in status.warnings:
        yield _finding("gateway", "warning", *_split(warning))


def _project(project: Project) -> Iterator[Finding]:
    yield _finding("project", "ok", f"Project: {project.key}, from {project.reason}.")
    if project.news == "joined":
        message = "This folder names that project, but could not be shown to be a clone of it."
        yield _finding("project", "note", message, "If it is another repository: `afterword project unlink`.")
    if project.former:
        message = (
            f"This folder is apart from the project {project.former}, whose memories are not recalled here."
        )
        fix = f"If they are one repository, run `afterword project link {typed(project.former)}`."
        yield _finding("project", "warning", message, fix)
    if project.usual:
        message = f"Other clones of this repository are the project {project.usual}, with other memories."
        fix = f"Run `afterword project link {typed(project.key)}`."
        yield _finding("project", "warning", message, fix)


def _team(settings: Settings, project: Project) -> Iterator[Finding]:
    """Say what the gateway leaves out: this project, its upstream, earlier notes or what is followed."""
    if settings.gateway_url and not settings.is_teams(project.key):
        yield _finding("team", "note", "This project is not the team's, so it sends the gateway nothing.")
    if settings.gateway_url and not project.fork and (upstream := upstream_of(project)):
        message = f"This checkout has the upstream {upstream}, whose team memories are not recalled here."
        yield _finding(
            "team", "warning", message, "If that is the team's, add it to the setting teamProjects."
        )
    if not settings.has_own_store and has_notes(settings):
        message = f"The notes in {settings.folders.database} are not recalled while the gateway is set."
        yield _finding("store", "warning", message, "Run `afterword config set personalNotes true`.")
    for source in following.recorded(settings.folders, project.key):
        if source.store != following.store_of(settings):
            message = f"The memory of {source.tool} is not followed now: you chose that for another store."
            fix = f"To follow it into this one, run `afterword import --from {source.tool} --follow`."
            yield _finding("follow", "note", message, fix)


def _joined_remotes(settings: Settings) -> Iterator[Finding]:
    """Name each project that has checkouts of another remote, unless the user was told as they joined."""
    remotes: dict[str, set[str]] = {}
    for checkout in () if settings.gateway_url else Aliases(settings.folders, record=False).checkouts():
        name, key = checkout["name"], checkout["project"]
        if not (name == key or is_place(name) or checkout.get("apart") or checkout.get("told")):
            remotes.setdefault(key, set()).add(name)
    for key, names in sorted(remotes.items()):
        if len(names) > 1 or not is_place(key):  # else it is just a folder that has gained a remote
            message = f"Checkouts of {' and '.join(sorted(names))} share the memories of {key}."
            fix = "If one is another repository, run `afterword project unlink` in it."
            yield _finding("aliases", "warning" if len(names) > 1 else "note", message, fix)


def _dropped(settings: Settings) -> Finding:
    count = outcomes.dropped(settings.folders)
    message = f"{counted(count, 'proposal')} dropped as undeliverable."
    fix = "Those are lost. If the count grows, mend the last error of the Stop hook."
    return _finding("dropped", "warning", message, fix) if count else _finding("dropped", "ok", message)


def _distilling(settings: Settings) -> Iterator[Finding]:
    last, parts = progress.last_run(settings.folders), []
    if last.at:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last.at))
        parts.append(
            f"Last distilled {when}{' in the background' * last.background}: "
            f"{counted(last.requests, 'request')}, {last.tokens:,} tokens, {counted(last.notes, 'note')}."
        )
    if settings.distill == "background":
        parts.append(f"Background distilling today: {last.day_tokens:,} of {progress.DAILY_TOKENS:,} tokens.")
        if last.skipped:
            skipped = counted(last.skipped, "session")
            parts.append(f"The last pass skipped {skipped}; `afterword distill --all --dry-run` says why.")
    if last.failure:
        message = " ".join([*parts, f"The last run stopped short ({last.failure})."])
        yield _finding("distill", "warning", message, "Nothing is lost. `afterword distill` tries again.")
    elif parts:
        yield _finding("distill", "ok", " ".join(parts))


def _semantic(settings: Settings) -> Finding:
    """Check that the model runs and matches the vectors."""
    from afterword.store.semantic.index_sqlite import VectorFile
    from afterword.store.semantic.local import VECTORS, checked_encoder

    folder, warning = settings.folders.semantic, partial(_finding, "semantic", "warning")
    if not settings.has_own_store:
        message = "The gateway does the recalling, so the local model is unused."
        return warning(message, "Run `afterword semantic disable`.")
    try:
        VectorFile(os.path.join(folder, VECTORS)).facts()["background"]
    except (AfterwordError, KeyError):
        message = f"The semantic vectors in {folder} are missing or damaged, so recall is by keyword only."
        return warning(message, _ENABLE_AGAIN)
    try:
        checked_encoder(folder)
    except ImportError:
        cause = "The `semantic` extra is missing or broken"
        fix = "Reinstall Afterword with that extra, or run `afterword semantic disable`."
    except (AfterwordError, OSError):
        cause = f"The semantic model in {folder} is missing, damaged or not the one that made the vectors"
        fix = _ENABLE_AGAIN
    else:
        return _finding("semantic", "ok", "Semantic recall is on.")
    return warning(f"{cause}, so new memories are found by keyword only.", fix)


def _failed(check: str, error: AfterwordError) -> Finding:
    return _finding(check, "problem", *_split(str(error)))


def _split(line: str) -> tuple[str, str]:
    """Split one of our errors or warnings into the cause and its last sentence, the next step."""
    cause, stop, fix = line.rpartition(". ")
    has_fix = stop and fix != "Run `afterword doctor`."
    return f"{cause}." if stop else line, fix if has_fix else "See docs/troubleshooting.md."
