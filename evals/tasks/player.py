"""Let a model play the agent from a shell, with Claude Code's events sent to the real hooks."""

import re
import subprocess

from evals.tasks.world import worlds

USAGE = """\
Send steps on standard input. Each starts on a line of its own, and paths are relative to the repository.

@next               shows the prompt that is waiting
@read PATH          shows a file
@run COMMAND        runs a shell command in the repository
@write PATH         writes the lines that follow as the whole file
@edit PATH          replaces the lines that follow, up to a line "@with", by the lines after it
@reply              ends the turn with the lines that follow as your answer, and shows the next prompt

Steps run in order. They stop early when one fails or brings you something to read first."""
_STEP = re.compile(r"^@(next|read|run|write|edit|reply)\b *", re.MULTILINE)


class Turn:
    """The turn that is waiting in a world."""

    def __init__(self, world):
        self.world, self.number = world, len(world.finished())
        self.script = world.turns[self.number]
        opening = max(n for n in range(self.number + 1) if not world.turns[n].continues)
        self.session = f"{world.stage}-{opening}"

    def hook(self, event, **fields):
        return self.world.hook(event, self.session, f"{self.session}-{self.number}", **fields)

    def context(self, event, **fields):
        text = self.hook(event, **fields).get("additionalContext")
        return [f"[{event} hook context]\n{text}"] if text else []

    def open(self):
        """Show the prompt. Its hooks run once, however often it is asked for."""
        shown = self.world.root / f"prompt-{self.number}.txt"
        if not shown.exists():
            parts = []
            if not self.script.continues:
                parts += ["=== NEW SESSION: nothing that you saw before this line holds here ==="]
                parts += ["[files] " + " ".join(self.world.git("ls-files").split())]
                parts += self.context("SessionStart", source="startup")
            parts += [f"[user] {self.script.prompt}"]
            parts += self.context("UserPromptSubmit", prompt=self.script.prompt)
            shown.write_text("\n".join(parts))
        return shown.read_text()

    def reply(self, text):
        self.hook("Stop", last_assistant_message=text, stop_hook_active=False)
        self.world.finish(text)

    def call(self, verb, text):
        """Make a tool call. Give what the agent sees, and whether it may go on without reading that."""
        tool, given = _tool_call(self.world.project, verb, text)
        call = {"tool_name": tool, "tool_input": given}
        before = self.hook("PreToolUse", **call) if tool != "Read" else {}
        if before.get("permissionDecision") == "deny":
            return f"PreToolUse:{tool} hook error: {before['permissionDecisionReason']}", False
        added = [f"[PreToolUse hook context]\n{text}"] if (text := before.get("additionalContext")) else []
        try:
            output = _perform(self.world, tool, given)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            added += self.context("PostToolUseFailure", error=str(error), **call)
            return "\n".join([str(error), *added]), False
        response = {"stdout": output, "stderr": "", "interrupted": False} if tool == "Bash" else {}
        added += self.context("PostToolUse", tool_response=response, **call)
        return "\n".join([output.rstrip(), *added]), not added


def _tool_call(project, verb, text):
    if verb == "run":
        return "Bash", {"command": text}
    path, _, body = text.partition("\n")
    old, _, new = f"{body}\n".partition("\n@with\n")
    fields = {"write": {"content": f"{body}\n"}, "edit": {"old_string": old, "new_string": new.rstrip("\n")}}
    return verb.title(), {"file_path": str(project / path.strip()), **fields.get(verb, {})}


def _perform(world, tool, given):
    if tool == "Bash":
        done = world.run("bash", "-c", f"exec 2>&1\n{given['command']}", check=False)
        if done.returncode:
            raise ValueError(f"Exit code {done.returncode}\n{done.stdout.rstrip()}")
        return done.stdout
    path = (world.project / given["file_path"]).resolve()
    if not path.is_relative_to(world.project):
        raise ValueError("That file is outside the repository.")
    if tool == "Read":
        return path.read_text()
    if tool == "Write":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(given["content"])
    elif path.read_text().count(given["old_string"]) == 1:
        path.write_text(path.read_text().replace(given["old_string"], given["new_string"]))
    else:
        raise ValueError("The text to replace must occur exactly once.")
    return "Saved."


def _waiting(run, stage):
    return next(
        (Turn(world) for world in worlds(run, stage) if len(world.finished()) < len(world.turns)), None
    )


def _next_prompt(run, stage):
    while turn := _waiting(run, stage):
        yield turn.open()
        if not turn.script.filler:
            return
        turn.reply(turn.script.filler)
        yield f"[you] {turn.script.filler}"
    yield "=== ALL DONE ==="


def play(run, stage, text):
    """Take the steps in this text, and yield what the player sees."""
    stray, *parts = _STEP.split(text)
    if stray.strip() or not parts:
        yield USAGE
        return
    steps = list(zip(parts[::2], parts[1::2], strict=True))
    for number, (verb, body) in enumerate(steps, 1):
        turn, may_go_on = _waiting(run, stage), False
        if not turn or verb == "next" or not (turn.world.root / f"prompt-{turn.number}.txt").exists():
            yield from _next_prompt(run, stage)
        elif verb == "reply":
            turn.reply(body.strip())
            yield from _next_prompt(run, stage)
        else:
            output, may_go_on = turn.call(verb, body.rstrip("\n"))
            yield "\n".join([f"[{verb}] {body.partition(chr(10))[0]}", output])
        if not may_go_on and number < len(steps):
            yield f"[The {len(steps) - number} later step(s) were not taken. Send those that you still want.]"
            return
