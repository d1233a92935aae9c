"""The value of the Authorization header. No message here ever holds it."""

from afterword.base.folders import variable
from afterword.errors import ConfigError, UnavailableError
from afterword.gateway.deadline import within

VARIABLE = "AMP_MEMORY_AUTH_HEADER"
MAX_BYTES = 16_000
#: A hook ends itself at its deadline, and must have ended the command by then.
_CLEAN_UP_SECONDS = 0.05


class CredentialError(ConfigError):
    kind = "credentials"


def is_configured(auth_command: str) -> bool:
    return bool(variable(VARIABLE) or auth_command)


def authorization(auth_command: str, deadline: float) -> str:
    """The variable, else the first line that the command prints."""
    if header := variable(VARIABLE):
        return _checked(header, VARIABLE)
    return _checked(_first_line(auth_command, deadline - _CLEAN_UP_SECONDS), "The output of authCommand")


def _checked(header: str, source: str) -> str:
    if not (0 < len(header) <= MAX_BYTES and header.isascii() and header.isprintable()):
        raise CredentialError(
            f"{source} is not a header value. It must be one line: `Bearer`, then the token."
        )
    return header


def _first_line(command: str, deadline: float) -> str:
    import subprocess

    from afterword.base import processes

    try:
        process = processes.start(command, stdout=subprocess.PIPE)
    except (OSError, ValueError):
        raise CredentialError(
            "authCommand could not be started. Correct it with `afterword config`."
        ) from None

    def read() -> bytes:
        assert process.stdout
        # Not to the end of the output: an agent that the command starts may keep the pipe open for good.
        with process.stdout as output:
            line: bytes = output.readline(MAX_BYTES + 1)
            process.wait()
        return line

    try:
        line = within(deadline, read)
    except BaseException as error:
        processes.end_tree(process)
        if isinstance(error, TimeoutError):
            message = "authCommand did not finish in time. Give one that asks nothing and answers at once."
            raise UnavailableError(message, "authCommand timeout") from None
        raise
    if process.returncode:
        raise CredentialError(f"authCommand failed with status {process.returncode}. Run it to see why.")
    return line.decode("utf-8-sig", "replace").strip()
