"""A client run headless, to answer one question. Each client's `headless` module gives its command line."""

import json
import os
import shutil
import subprocess
import tempfile
from typing import NamedTuple

from afterword.base.files import write_atomically
from afterword.base.processes import end_tree, start_apart
from afterword.clients.records import Record
from afterword.errors import UnavailableError
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten

TIMEOUT = 300  # seconds for one command
_MOST_OUTPUT = 4_000_000  # bytes
_LIMIT_SIGNS = ("429", "rate limit", "rate_limit", "usage limit", "your limit", "quota", "resource_exhausted")
# Ours, and those that tie a client to the session or the editor that it was started from.
_WITHHELD = ("AMP_MEMORY_", "CLAUDECODE", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SSE_PORT", "GEMINI_CLI_IDE_")


class Question(NamedTuple):
    rules: str  # the system prompt
    text: str  # all that is untrusted in it stands inside JSON strings
    schema: Record  # of the answer

    def without(self, character: str) -> str:
        """The text, with a character that would attach a file written as its JSON escape."""
        return self.text.replace(character, f"\\u{ord(character):04x}")


class Reply(NamedTuple):
    text: str  # unchecked
    tokens: int = 0  # sent and received, if the client tells


class Child(NamedTuple):
    program: str
    folder: str  # empty, and the child's working folder

    def write(self, name: str, text: str) -> str:
        write_atomically(path := os.path.join(self.folder, name), text.encode(), durable=False)
        return path

    def run(self, *arguments: str, stdin: str = "", **variables: str) -> str:
        """Its output. However this ends, nothing that it started is left running."""
        path = shutil.which(self.program)
        if not path or not os.path.isabs(path):  # a relative one would be the repository's
            raise UnavailableError(f"`{self.program}` is not on PATH", "missing client")
        env = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
        env |= {"AFTERWORD_MODE": "off", "PWD": self.folder, **variables}  # an administrator's hooks do run
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = start_apart(
                [path, *arguments], cwd=self.folder, env=env, stdin=subprocess.PIPE, stdout=out, stderr=err
            )
            try:
                process.communicate(stdin.encode(), TIMEOUT)
            except subprocess.TimeoutExpired:
                cause = f"`{self.program}` gave no answer in {TIMEOUT} seconds"
                raise UnavailableError(cause, "timeout") from None
            finally:
                end_tree(process)
                process.wait()
            out.seek(0)
            err.seek(0)
            output, errors = (file.read(_MOST_OUTPUT).decode("utf-8", "replace") for file in (out, err))
        if process.returncode:
            raise self._failure(_complaint(output, errors) or f"exit status {process.returncode}")
        return output

    def _failure(self, complaint: str) -> UnavailableError:
        if any(sign in complaint.lower() for sign in _LIMIT_SIGNS):
            return UnavailableError(f"`{self.program}` has reached a rate or usage limit", "rate limit")
        quoted = shorten(one_line(safe(complaint)), 200).rstrip(".")
        return UnavailableError(f"`{self.program}` failed ({quoted})", "client failed")


def record_in(text: str) -> Record:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def total(record: Record, *keys: str) -> int:
    return sum(value for key in keys if type(value := record.get(key)) is int and value > 0)


def _complaint(output: str, errors: str) -> str:
    """The message of the JSON object that ends either stream, or else the last line of errors."""
    for stream in (output, errors):
        record = record_in(stream[stream.rfind("\n{") + 1 :])
        error = record.get("error") or record.get("result")
        if error:
            return str(error.get("message", error) if isinstance(error, dict) else error)
    return errors.strip().rpartition("\n")[2]
