"""The first step, which needs no question: the hooks and skills, and a lasting copy of the program."""

from typing import NamedTuple

from afterword.clients.client import Client
from afterword.errors import AfterwordError, NotFoundError
from afterword.setup.doctor import registrations
from afterword.setup.install import installer, plan, runtime
from afterword.setup.install.plan import ReadOnlyError
from afterword.setup.install.runtime import Runtime
from afterword.setup.onboarding.record import Record, key_of


class Hooked(NamedTuple):
    clients: list[Client]  # that now have our hooks, by any route
    runtime: Runtime
    lines: list[str]
    failures: list[str]


def install(record: Record) -> Hooked:
    present = installer.present()
    if not present:
        raise NotFoundError("No coding agent was found here. Install one, then run `afterword setup` again.")
    python, targets, others, lines, failures = runtime.planned().python, [], [], [], []
    for harness in present:
        routes = {hook.route for hook in registrations.find(harness)}
        by_hand = f"`afterword install --harness {harness.name}`"
        if "user" not in routes and routes & {"plugin", "system"}:  # ours would make each hook run twice
            others.append(harness)
            lines.append(f"{harness.title}: has the hooks already, from the plugin or the system's settings.")
        elif refusal := _refusal(harness, python, by_hand):
            failures.append(f"{harness.title}: {refusal}")
        elif "user" not in routes and key_of("hooks", harness) in record.settled:
            lines.append(f"{harness.title}: left out, since you removed its hooks. {by_hand} adds them.")
        else:
            targets.append(harness)
    done = installer.install(targets, gateway_url="", replace_npm=False, dry_run=False)
    record.settle(key_of("hooks", harness) for harness in targets)
    for one in done.plans:
        state = "installed" if one.changes else "up to date"
        lines += [f"{one.harness.title}: hooks and skills {state} in {one.harness.home()}.", *one.notes]
    return Hooked([*targets, *others], done.runtime, lines, failures)


def _refusal(harness: Client, python: str, by_hand: str) -> str:
    """Asked of each client first, since the installer sets up all that it is given, or none."""
    try:
        plan.install(harness, python, replace_npm=False)
    except ReadOnlyError:
        return f"its hooks file is read-only. {by_hand} prints what to add to it."
    except AfterwordError as error:
        return str(error)
    return ""
