"""Take one turn as a person does: `attend.py CLIENT PROMPT COMMAND...`. Prints what the person is shown.

Codex is driven as its app and its editor extension drive it, and Claude Code on a pseudo-terminal.
"""

import json
import os
import pty
import re
import subprocess
import sys
import termios
from pathlib import Path

_ESCAPE = re.compile(r"\x1b(\[[0-9;?<>=]*[a-zA-Z]|\][^\x07]*\x07)")


def codex(prompt, command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message):
            print(json.dumps(message), file=server.stdin, flush=True)

        def until(key, value):
            for line in server.stdout:
                message = json.loads(line)
                print(json.dumps(message, ensure_ascii=False), flush=True)
                assert "error" not in message, message
                if message.get(key) == value:
                    return message
            raise EOFError

        send(id=1, method="initialize", params={"clientInfo": {"name": "editor", "version": "1"}})
        until("id", 1)
        send(method="initialized")
        send(id=2, method="thread/start", params={"cwd": os.getcwd()})
        thread = until("id", 2)["result"]["thread"]["id"]
        typed = [{"type": "text", "text": prompt}]
        send(id=3, method="turn/start", params={"threadId": thread, "input": typed})
        until("method", "turn/completed")
        server.terminate()


def claude(prompt, command):
    """The turn must end in a message of Afterword's Stop hook, which is all that shows that it is over."""
    file = Path.home() / ".claude.json"
    answered = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [os.environ["ANTHROPIC_API_KEY"]]},
        "projects": {os.getcwd(): {"hasTrustDialogAccepted": True}},
    }
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | answered))
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 1000))
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen([*command, "--", prompt], **streams, env=os.environ | {"TERM": "xterm"}) as client:
        os.close(terminal)
        shown = ""
        while not re.search(r"Stop\s+says:\s+Afterword.*[\r\n]", shown):
            text = _ESCAPE.sub(" ", os.read(screen, 1 << 16).decode(errors="replace"))
            print(text, end="", flush=True)
            shown += text
        client.kill()


if __name__ == "__main__":
    name, prompt, *command = sys.argv[1:]
    {"codex": codex, "claude": claude}[name](prompt, command)
