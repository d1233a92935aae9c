"""What a client's history file, such as `codex_history.py`, is built from.

A hook imports this only to search past sessions.

That file holds `FORMAT`, which reads its transcripts, and `ask`, which runs it headless for one question.
"""

import json
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from afterword import clients
from afterword.base.files import write_atomically
from afterword.base.lean import digest
from afterword.clients.client import Client, Record, load
from afterword.errors import InvalidError, UnavailableError
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten

Report = Callable[[OSError], None]  # told of each folder that cannot be listed
USER, ASSISTANT, TOOL = "user", "assistant", "tool"

TIMEOUT = 300  # seconds for one command
_MOST_OUTPUT = 4_000_000  # bytes
_LIMIT_SIGNS = ("429", "rate limit", "rate_limit", "usage limit", "your limit", "quota", "resource_exhausted")
# Ours, and those that tie a client to the session or the editor that it was started from.
_WITHHELD = ("AMP_MEMORY_", "CLAUDECODE", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SSE_PORT", "GEMINI_CLI_IDE_")


class Header(NamedTuple):
    session: str  # the client's own id
    cwd: str
    alias: str = ""  # another name for the project, which serves when `cwd` is unknown or gone
    lineage: str = ""  # shared with forks, which hold a copy of this session; by default the session's id
    is_subagent: bool = False


class Said(NamedTuple):
    speaker: str
    parts: list[str]  # for TOOL, the name of the tool that was called
    timestamp: object


class Call(NamedTuple):
    """A shell command. Its start and its end may be two records, of which only the first has the command."""

    id: str
    command: str = ""
    has_ended: bool = True
    error: str = ""  # its output, only if it failed


class Format(NamedTuple):
    """How to read one client's transcripts. A record of an unknown kind says nothing."""

    paths: Callable[[str, Report], Iterator[str]]  # lists the transcripts, given the client's home
    header: Callable[[Record, str], Header | None]  # whose session this is, if a record of this file tells
    said: Callable[[Record], Iterator[Said]]  # a record's messages
    calls: Callable[[Record], Iterator[Call]]  # a record's shell commands
    parts: Callable[[Record], list[Record]] = lambda record: [record]  # of a record that holds many messages
    aliases: Callable[[str], tuple[str, ...]] = lambda folder: ()  # what a header may call this checkout
    alias_is_remote: bool = False  # a header's alias is the URL of a git remote
    is_bookkeeping: Callable[[Record], bool] = lambda record: False  # a file may hold nothing but these
    #: How the names of the tools that give a subagent's answer end. What it read is not in this transcript.
    delegating_tools: tuple[str, ...] = ()
    #: Whether a script ran the session from this record on; None if the record does not tell.
    is_scripted: Callable[[Record], bool | None] = lambda record: None
    #: Lists the folders for which the client keeps a memory of its own, given its home.
    remembered_folders: Callable[[str], Iterator[str]] = lambda home: iter(())


def format_of(client: Client) -> Format:
    """Find how to read a client's transcripts. One whose transcripts are not read has no files."""
    if not client.has_transcripts:
        return Format(lambda *_: iter(()), lambda *_: None, lambda _: iter(()), lambda _: iter(()))
    format: Format = load(f"{client.name}_history").FORMAT
    return format


def is_document(path: str) -> bool:
    """Tell whether the file is a single record, rather than one a line."""
    return path.lower().endswith(".json")


def is_log(path: str) -> bool:
    # Compressed ones are listed so that they are reported.
    return path.lower().endswith((".jsonl", ".jsonl.zst", ".jsonl.gz"))


def paths_in(folder: str, report: Report) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        report(error)
        return []


class Account(NamedTuple):
    """Where a client sends its requests, and who pays. With only `client`, whatever it would use now."""

    client: str
    label: str = ""  # tells it from the client's other accounts, for people

    @property
    def key(self) -> str:
        return digest(repr(self))[:16]

    @property
    def title(self) -> str:
        title = clients.get(self.client).title
        return f"{title} ({self.label})" if self.label else title


class LimitError(UnavailableError):
    """The account has reached a rate or usage limit."""

    def __init__(self, program: str) -> None:
        super().__init__(f"`{program}` has reached a rate or usage limit", "rate limit")


class Question(NamedTuple):
    rules: str  # the system prompt
    text: str  # all that is untrusted in it stands inside JSON strings
    schema: Record  # of the answer

    def without(self, character: str) -> str:
        """Give the text, with a character that would attach a file written as its JSON escape."""
        return self.text.replace(character, f"\\u{ord(character):04x}")


class Reply(NamedTuple):
    text: str  # unchecked
    tokens: int = 0  # sent and received, if the client tells


class Child(NamedTuple):
    """A client's program, to be run headless."""

    program: str
    folder: str  # empty, and the child's working folder
    model: str = ""  # the user's choice, if any

    def write(self, name: str, text: str) -> str:
        write_atomically(path := os.path.join(self.folder, name), text.encode(), durable=False)
        return path

    def run(self, *arguments: str, stdin: str = "", **variables: str) -> str:
        """Run it and give its output. However this ends, nothing that it started is left running."""
        import shutil  # here, since a prompt hook loads this module to read transcripts
        import subprocess
        import tempfile

        from afterword.base.processes import end_tree, start_apart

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
            return LimitError(self.program)
        quoted = shorten(one_line(safe(complaint)), 200).rstrip(".")
        return UnavailableError(f"`{self.program}` failed ({quoted})", "client failed")


def ask(account: Account, question: Question, folder: str, model: str = "") -> Reply:
    """Run the account's client headless in an empty folder. Without `model`, a small one answers."""
    client = clients.get(account.client)
    if not client.has_transcripts:
        raise InvalidError(f"Afterword cannot put questions to {client.title}. Choose another client.")
    reply: Reply = load(f"{client.name}_history").ask(Child(client.name, folder, model), question)
    return reply


def record_in(text: str) -> Record:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def total(record: Record, *keys: str) -> int:
    return sum(value for key in keys if type(value := record.get(key)) is int and value > 0)


def _complaint(output: str, errors: str) -> str:
    """Find the message of the JSON object that ends either stream, or else the last line of errors."""
    for stream in (output, errors):
        record = record_in(stream[stream.rfind("\n{") + 1 :])
        error = record.get("error") or record.get("result")
        if error:
            return str(error.get("message", error) if isinstance(error, dict) else error)
    return errors.strip().rpartition("\n")[2]
