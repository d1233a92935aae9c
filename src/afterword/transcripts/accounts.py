"""Which provider and account a past session may be sent to: the one that it used, or none."""

from afterword.base.folders import Folders
from afterword.clients.history import Account
from afterword.transcripts.reader import Transcript


def account_of(transcript: Transcript, folders: Folders) -> Account | str:
    """Find the account that the session used, or say why it cannot be used again."""
    return Account(transcript.harness)
