"""All of `doctor`'s checks, in the order in which they are reported."""

from afterword import config, harnesses
from afterword.errors import AfterwordError
from afterword.install import check_harness, check_memory, installer, mcp_setup, registrations, runtime
from afterword.install.findings import Finding


def examine(cwd: str, hints: list[Finding], *, has_mcp: bool) -> list[Finding]:
    """`hints` are further findings about the memory."""
    try:
        settings = config.load()
        findings = list(check_memory.check(settings, cwd))
    except AfterwordError as error:
        settings, findings = None, [check_memory.failed("settings", error)]
    findings += hints
    present = installer.present()
    hooks = {name: registrations.find(harnesses.get(name)) for name in harnesses.NAMES}
    if all(hook.route == "npm" for found in hooks.values() for hook in found):
        message = "No coding agent has Afterword's hooks."
        findings.append(Finding("memory", "hooks", "problem", message, "Run `afterword install`."))
    program = runtime.planned().program
    for name, found in hooks.items():
        harness, routes = harnesses.get(name), {hook.route for hook in found}
        if found or harness in present:
            findings += check_harness.check(harness, found, settings, cwd)
        if routes - {"npm"}:
            findings.append(
                mcp_setup.check(harness, program, has_extra=has_mcp, by_plugin="plugin" in routes)
            )
    return findings
