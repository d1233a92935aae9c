"""Transcripts made from one turn that each real client wrote, with other words, ids and dates."""

import json
import re
import uuid
from pathlib import Path

from afterword.base.lean import digest_bytes
from afterword.clients.claude import folder_name

HARNESSES = ("codex", "claude", "gemini")
PROMPT = "How do we run the API tests?"
REPLY = "I fixed the API tests: they now start Redis first, and all 12 pass."
_SESSIONS = {
    "codex": "01a2acf2-b0f5-7861-90dd-9f465db8bead",
    "claude": "aaa7e41a-397f-42c1-85b3-7b762fbc1bcf",
    "gemini": "153f0ac6-53de-47ee-8904-bf65d6f943da",
}
_RECORDED = {
    harness: (Path(__file__).parent / "samples" / f"{harness}.jsonl").read_text("utf-8")
    for harness in HARNESSES
}


class Session:
    """A transcript where the client would keep it."""

    def __init__(self, harness, home, cwd, day="2026-03-02", *, own_provider=False):
        self.harness, self.cwd, self.day = harness, str(cwd), day
        self.own_provider = own_provider  # as the recorded runs had, in place of the client's usual sign-in
        self.id = str(uuid.uuid4())
        self.turns = 0
        self.path = {
            "codex": home
            / ".codex/sessions"
            / day.replace("-", "/")
            / f"rollout-{day}T11-25-15-{self.id}.jsonl",
            "claude": home / ".claude/projects" / folder_name(self.cwd) / f"{self.id}.jsonl",
            "gemini": home / ".gemini/tmp" / Path(cwd).name / "chats" / f"session-{day}-{self.id[:8]}.jsonl",
        }[harness]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if harness == "gemini":
            (self.path.parent.parent / ".project_root").write_text(self.cwd)

    def turn(
        self, prompt=PROMPT, reply=REPLY, *, output="12 passed", tool=None, command="pytest", scripted=False
    ):
        text = _RECORDED[self.harness]
        if not scripted:  # as the recorded runs were
            text = re.sub(r'"(entrypoint|source|turn_trigger)":"(sdk-cli|exec)"', r'"\1":"cli"', text)
            text = re.sub(rf"<hook_context>[^<]*</hook_context>(\\n)*(?={re.escape(PROMPT)})", "", text)
        if not self.own_provider:
            text = text.replace('"customEndpoint","credential":"key"', '"anthropic","credential":"login"')
            text = re.sub(r'"(model_provider(_id)?)":"mock"', r'"\1":"openai"', text)
        if self.turns and self.harness != "claude":
            text = text.partition("\n")[2]
        text = re.sub(
            r"2026-12-25T11:\d\d", f"{self.day}T{12 + self.turns // 60 % 12}:{self.turns % 60:02}", text
        )
        words = {
            _SESSIONS[self.harness]: self.id,
            "46433aa2-82c0-488f-b89f-662186eef36b": str(uuid.uuid4()),  # Claude Code's id of the prompt
            "dddf008c1ea3b562c670cbce73056d547c5c93c7846421f234518ca9283e2035": digest_bytes(
                self.cwd.encode()
            ),
            "/home/dev/shop": self.cwd,
            "echo 12 passed": command,
            "12 passed": output,
            PROMPT: prompt,
            REPLY: reply,
        }
        if tool:
            words |= dict.fromkeys(("exec_command", "Bash", "run_shell_command"), tool)
        escaped = {old: json.dumps(new)[1:-1] for old, new in words.items()}
        self.write(re.sub("|".join(map(re.escape, words)), lambda found: escaped[found[0]], text))
        self.turns += 1
        return self

    def write(self, text):
        with self.path.open("a", encoding="utf-8") as file:
            file.write(text)

    def edit(self, change):
        """Rewrite the file from `change(records)`."""
        records = [json.loads(line) for line in self.path.read_text("utf-8").splitlines()]
        self.path.write_text("".join(json.dumps(record) + "\n" for record in change(records)))
        return self


def session(box, harness="codex", *, cwd=None, **options):
    return Session(harness, box.home, cwd or box.project, **options)
