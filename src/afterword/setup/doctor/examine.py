"""All of `doctor`'s checks, in the order in which they are reported."""

import time
from collections.abc import Iterator

from afterword import clients
from afterword.base import folders
from afterword.errors import AfterwordError
from afterword.settings import load_settings
from afterword.setup.doctor import check_harness, check_memory, mcp_setup, registrations
from afterword.setup.doctor.findings import Finding
from afterword.setup.install import installer, runtime
from afterword.workspace import session


def examine(cwd: str, hints: list[Finding]) -> list[Finding]:
    """`hints` are further findings about the memory."""
    try:
        settings = load_settings()
        findings = list(check_memory.check(settings, cwd))
    except AfterwordError as error:
        settings, findings = None, [check_memory.failed("settings", error)]
    findings += hints
    present = installer.present()
    hooks = {name: registrations.find(clients.get(name)) for name in clients.NAMES}
    if all(hook.route == "npm" for found in hooks.values() for hook in found):
        message = "No coding agent has Afterword's hooks."
        findings.append(Finding("memory", "hooks", "problem", message, "Run `afterword setup`."))
    program = runtime.planned().program
    for name, found in hooks.items():
        harness, routes = clients.get(name), {hook.route for hook in found}
        if found or harness in present:
            findings += check_harness.check(harness, found, settings, cwd)
        findings += _history(name)
        if routes - {"npm"} or mcp_setup.registered(harness):
            findings += mcp_setup.check(harness, program, cwd, settings, by_plugin="plugin" in routes)
    return findings


def _history(name: str) -> Iterator[Finding]:
    """How the hooks fared in real sessions, whose environment may differ from this terminal's."""
    for (harness, event), last in session.outcomes(folders.find()).items():
        if harness != name:
            continue
        error = f"{_when(last.failed_at)} ({last.failure})" if last.failed_at else "none"
        finding = Finding(
            name, "history", "ok", f"{event}: last success {_when(last.succeeded_at)}; last error {error}."
        )
        fix = "If all else here passes, restart the agent from this terminal: its environment may differ."
        is_failing = last.failed_at and last.failed_at >= last.succeeded_at
        yield finding._replace(level="warning", fix=fix) if is_failing else finding


def _when(moment: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment)) if moment else "never"
