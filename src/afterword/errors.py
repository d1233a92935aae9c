"""The errors that callers see. Each message is one line: the cause, then the next step."""


class AfterwordError(Exception):
    """Something could not be done, and nothing was changed."""

    #: Names the failure in hook logs and state, where the message may not go.
    kind = "error"


class InvalidError(AfterwordError):
    """The input is malformed or past a limit."""

    kind = "bad input"


class ConfigError(AfterwordError):
    """A settings file or variable cannot be used."""

    kind = "bad settings"


class NotFoundError(AfterwordError):
    """No such memory exists, or the caller may not know that it does."""

    kind = "not found"


class RefusedError(AfterwordError):
    """The caller's token or role does not allow this."""

    kind = "refused"


class ConflictError(AfterwordError):
    """The memory has changed since it was read, or is in a state that rules this out."""

    kind = "conflict"


class UnavailableError(AfterwordError):
    """The store or gateway cannot be used now: locked, damaged, read-only or out of reach."""

    kind = "unavailable"

    def __init__(self, message: str, kind: str = "unavailable") -> None:
        super().__init__(message)
        self.kind = kind


class BadReplyError(AfterwordError):
    """The gateway answered with something that is not in the contract."""

    kind = "bad reply"
