"""Give a scenario's prompts to a real client."""

import os
import shutil
import sys

from evals.tasks.world import PROGRAMS, WITHOUT, write_program

NAMES = ("claude", "codex")
TURN_SECONDS = 900


def drive(world, options):
    _install(world, options)
    program = shutil.which(options.client)
    folders = [os.path.dirname(node)] if (node := shutil.which("node")) else []  # Codex's launcher needs it
    env = {name: os.environ[name] for name in options.env}
    env |= {"PATH": ":".join([world.env["PATH"], *folders]), "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
    for turn in world.turns:
        print(f"{world.stage}, {world.name}: {turn.prompt[:60]}", file=sys.stderr)
        args = _arguments(world, options, turn.continues)
        done = world.run(program, *args, "--", turn.prompt, env=env, check=False, timeout=TURN_SECONDS)
        if done.returncode:
            sys.exit(f"{options.client} failed:\n{done.stdout}{done.stderr}")
        world.finish(done.stdout)


def _install(world, options):
    folder = world.home / f".{options.client}"
    folder.mkdir()
    if world.stage != WITHOUT:
        world.run(PROGRAMS / "afterword", "install", "--harness", options.client)
        launcher = folder / "afterword/afterword-hook"  # what the installed entries run
        launcher.unlink()
        write_program(launcher, "attended.py")
    for file in options.link:  # not a copy, since a client may renew its sign-in
        (folder / file.name).symlink_to(file.resolve())


def _arguments(world, options, continues):
    model = [f"--model={options.model}"] if options.model else []
    if options.client == "claude":
        allowed = ["--permission-mode=acceptEdits", "--allowedTools=Bash"]
        return ["--print", *model, *allowed, *["--continue"] * continues]
    allowed = [
        "--sandbox=workspace-write",
        f"--add-dir={world.calls.parent}",
        "--dangerously-bypass-hook-trust",
    ]
    return ["exec", *model, *allowed, *["resume", "--last"] * continues]
