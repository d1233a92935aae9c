"""What a client's history file, such as `codex_history.py`, is built from.

A hook imports this only to search past sessions.

That file holds `FORMAT`, which reads its transcripts, and `ask`, which runs it headless for one question.
"""

import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from afterword import clients
from afterword.base.files import write_atomically
from afterword.base.lean import digest
from afterword.clients.client import Record, load, text_of
from afterword.clients.route import Facts, mark
from afterword.errors import UnavailableError
from afterword.redaction.redact import safe
from afterword.text.clean import one_line, shorten

Report = Callable[[OSError], None]  # told of each folder that cannot be listed
USER, ASSISTANT, TOOL = "user", "assistant", "tool"

TIMEOUT = 300  # seconds for one command
_MOST_OUTPUT = 4_000_000  # bytes
_LIMIT_SIGNS = r"\b429\b|(rate|usage|your( \w+)?)[ _]limit|limit reached|quota|resource_exhausted"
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


class Account(NamedTuple):
    """Where a client sends its requests, and who pays. With only `client`, whatever it would use now."""

    client: str
    label: str = ""  # tells it from the client's other accounts, for people
    variables: tuple[tuple[str, str], ...] = ()  # for the client; they may be secret, and "" unsets one
    settings: str = ""  # for the client, as JSON

    def __repr__(self) -> str:
        return f"Account({self.client}, {self.key})"

    @property
    def key(self) -> str:
        return digest(str(tuple(self)))[:16]

    @property
    def title(self) -> str:
        title = clients.get(self.client).title
        return f"{title} ({self.label})" if self.label else title


class UnknownRouteError(UnavailableError):
    """A session's provider or account cannot be told, or cannot be used from here. The message says why."""


OTHER_SIGN_IN = "it ran on another sign-in than the one that its client has now"


class Past(NamedTuple):
    """What is known of a session's provider and account."""

    cwd: str
    shown: Facts  # by its transcript
    seen: Facts | None  # by the hook at its start, if one ran: see route.py

    def saw_other(self, name: str, value: str) -> bool:
        return self.seen is not None and self.seen.get(name, "") != value

    def check_visible(self) -> None:
        """Raise if the client kept its secrets from the hook, which then saw no key where there was one."""
        if setting := (self.seen or {}).get("hidden"):
            raise UnknownRouteError(f"{setting} hid from the hook which key and account it used")

    def variables(
        self, names: Iterable[str], own: Facts, project: Facts, forced: Mapping[str, str] | None = None
    ) -> Facts:
        """Find the values that the session had for these variables, among those that can be read now.

        `own` are the user's, and `forced` those that the client would use whatever it is given. A value in
        the `project`'s files counts only if the hook saw it, so that no repository can choose a provider.
        """
        found, forced = {}, forced or {}
        for name in sorted(names):
            known = ("", own.get(name, ""), os.environ.get(name, ""), project.get(name, ""))
            values = [forced[name]] if name in forced else known
            if self.seen is not None:
                same = [value for value in values if mark(value) == self.seen.get(name, "")]
                if not same:
                    raise UnknownRouteError(f"its {name} is not the one that is set here and now")
                found[name] = same[0]
            elif name not in forced and project.get(name, own.get(name)) != own.get(name):
                raise UnknownRouteError(f"its project sets {name}, and no hook saw whether that applied")
            else:
                found[name] = forced.get(name, own.get(name, ""))
        return {name: value for name, value in found.items() if value}


def assignments(wanted: Facts, own: Facts, names: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """List the wanted variables, and a blank for each other of these names that the client would find."""
    return tuple(sorted(({name: "" for name in names if own.get(name)} | wanted).items()))


def read_variables(path: str) -> Facts:
    """Read a `.env` file."""
    line = r"""(?m)^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\n]*))"""
    return {name: "".join(value).strip() for name, *value in re.findall(line, text_of(path))}


def host_of(url: str) -> str:
    """Name an address without what may be secret in it: `https://me:pw@a.test/v1?key=k` is `a.test`."""
    return re.split(r"[/?#]", url.partition("//")[2])[0].rpartition("@")[2]


Records = Iterable[tuple[int, Record]]  # of a transcript, each with the byte at which it starts


class Format(NamedTuple):
    """How to read one client's transcripts. A record of an unknown kind says nothing."""

    paths: Callable[[str, Report], Iterator[str]]  # lists the transcripts, given the client's home
    header: Callable[[Record, str], Header | None]  # whose session this is, if a record of this file tells
    said: Callable[[Record], Iterator[Said]]  # a record's messages
    calls: Callable[[Record], Iterator[Call]]  # a record's shell commands
    #: Whether a script ran the session from this record on; None if the record does not tell.
    is_scripted: Callable[[Record], bool | None]
    #: Lists the bytes that hold turns which the user took back, given the path and the records.
    withdrawn: Callable[[str, Records], Iterable[range]]
    #: Finds how to reach a session's provider on its account, or raises `UnknownRouteError`.
    account: Callable[[Past], Account]
    parts: Callable[[Record], list[Record]] = lambda record: [record]  # of a record that holds many messages
    aliases: Callable[[str], tuple[str, ...]] = lambda folder: ()  # what a header may call this checkout
    alias_is_remote: bool = False  # a header's alias is the URL of a git remote
    is_bookkeeping: Callable[[Record], bool] = lambda record: False  # a file may hold nothing but these
    #: How the names of the tools that give a subagent's answer end. What it read is not in this transcript.
    delegating_tools: tuple[str, ...] = ()
    #: Lists the folders for which the client keeps a memory of its own, given its home.
    remembered_folders: Callable[[str], Iterator[str]] = lambda home: iter(())
    route: Callable[[Record], Facts] = lambda record: {}  # what a record shows of the provider and account


@functools.cache
def formats() -> dict[str, Format]:
    """Load the format of each client whose transcripts can be read, by the client's name."""
    return {one.name: load(f"{one.name}_history").FORMAT for one in clients.every() if one.has_transcripts}


def only_these() -> str:
    """Word the remark for an empty result, which would puzzle the user of another client."""
    *others, last = (clients.get(name).title for name in formats())
    return f"Only the sessions of {', '.join(others)} and {last} can be read."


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
    account: Account = Account("")

    def write(self, name: str, text: str) -> str:
        write_atomically(path := os.path.join(self.folder, name), text.encode(), durable=False)
        return path

    def run(
        self,
        *arguments: str,
        stdin: str = "",
        texts: Callable[[Record], Iterable[str]] = lambda record: (),
        **variables: str,
    ) -> tuple[str, list[Record]]:
        """Run it, and give the model's answer and all the records that it printed.

        `texts` finds what the model wrote in a record. An answer is paid for, so it is given even if the
        program then fails or hangs. However this ends, nothing that it started is left running.
        """
        import shutil  # here, since a prompt hook loads this module to read transcripts
        import subprocess
        import tempfile

        from afterword.base.processes import end_tree, start_apart

        path = shutil.which(self.program)
        if not path or not os.path.isabs(path):  # a relative one would be the repository's
            raise UnavailableError(f"`{self.program}` is not on PATH", "missing client")
        env = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
        env |= dict(self.account.variables) | variables
        env |= {"AFTERWORD_MODE": "off", "PWD": self.folder}  # an administrator's hooks do run
        failure = None
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = start_apart(
                [path, *arguments], cwd=self.folder, env=env, stdin=subprocess.PIPE, stdout=out, stderr=err
            )
            try:
                process.communicate(stdin.encode(), TIMEOUT)
            except subprocess.TimeoutExpired:
                cause = f"`{self.program}` gave no answer in {TIMEOUT} seconds"
                failure = UnavailableError(cause, "timeout")
            finally:
                end_tree(process)
                process.wait()
            out.seek(0)
            err.seek(0)
            output, errors = (file.read(_MOST_OUTPUT).decode("utf-8", "replace") for file in (out, err))
        records = list(records_in(output))
        written = [text for record in records for text in texts(record) if text]
        answers = [text for text in written if "{" in text]  # a model may add "Done." to its JSON
        if process.returncode and not answers:
            complaint = _complaint([*records_in(errors), *records]) or errors.strip().rpartition("\n")[2]
            raise failure or self._failure(complaint or f"exit status {process.returncode}")
        return (answers or written or [""])[-1], records

    def _failure(self, complaint: str) -> UnavailableError:
        if re.search(_LIMIT_SIGNS, complaint.lower()):
            return UnavailableError(f"`{self.program}` has reached a rate or usage limit", "rate limit")
        quoted = shorten(one_line(safe(complaint)), 200).rstrip(".")
        return UnavailableError(f"`{self.program}` failed ({quoted})", "client failed")


def ask(account: Account, question: Question, folder: str, model: str = "") -> Reply:
    """Run the account's client headless in an empty folder. Without `model`, a small one answers."""
    client = account.client
    if account == Account(client):
        account = formats()[client].account(Past("", {}, None))
    reply: Reply = load(f"{client}_history").ask(Child(client, folder, model, account), question)
    return reply


def record_in(text: str) -> Record:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def records_in(output: str, *, inner: bool = False) -> Iterator[Record]:
    """Find JSON objects: alone, in an array, one a line, or amid other text; with `inner`, at any depth."""
    decoder, end = json.JSONDecoder(strict=False), 0
    for opening in re.finditer(r'\{\s*"', output):
        if inner or opening.start() >= end:
            with contextlib.suppress(ValueError, RecursionError):
                record, end = decoder.raw_decode(output, opening.start())
                yield record


def total(record: Record, *keys: str) -> int:
    return sum(value for key in keys if type(value := record.get(key)) is int and value > 0)


def _complaint(records: Sequence[Record]) -> str:
    """Find the last message of failure that a program printed."""
    for record in reversed(records):
        if error := record.get("error") or record.get("result") or record.get("errors"):
            return str(error.get("message", error) if isinstance(error, dict) else error)
    return ""
