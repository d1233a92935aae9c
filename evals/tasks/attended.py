"""The real hook program, told that a person is at the session.

A scenario's prompts stand for a person's, but `claude --print` and `codex exec` say that nobody is there.
The agent would not be invited to write notes, and its notes would open no session. Nothing else is changed:
notes stay unreviewed, and a turn that reads outside text is still marked.
"""

import sys

from afterword.hooks.main import main
from afterword.hooks.turn import Turn

if __name__ == "__main__":
    Turn.has_person = True
    sys.exit(main())
