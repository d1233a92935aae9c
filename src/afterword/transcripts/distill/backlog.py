"""Which sessions, and which of their turns, are still to be distilled."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator

from afterword.errors import InvalidError
from afterword.settings import Settings, learns
from afterword.transcripts.distill import progress
from afterword.transcripts.distill.progress import Progress
from afterword.transcripts.distill.turns import Turn, asks_for_privacy, turns
from afterword.transcripts.sessions import files
from afterword.transcripts.sessions.database import Transcript
from afterword.transcripts.sessions.ownership import owned_by
from afterword.workspace import session
from afterword.workspace.project import Project, identify


class Backlog:
    def __init__(self, settings: Settings, project: Project | None, since: int = 0) -> None:
        """Without a project, every one that still has a folder."""
        self.settings, self.since = settings, since
        self.unreadable: dict[str, str] = {}  # paths, with the cause
        found = sorted(self._transcripts(), key=lambda transcript: transcript.last_at)
        self._related: dict[str, list[Transcript]] = defaultdict(list)
        for transcript in found:
            for key in {transcript.session, transcript.lineage}:
                self._related[key].append(transcript)
        self.projects = {project.key: project} if project else {}
        key_of = self._only(project) if project else self._any(found)
        #: Oldest first, each with its project. `last_at` is when its file last changed.
        self.sessions = [
            transcript._replace(project=key)
            for transcript in found
            if transcript.last_at >= since and (key := key_of(transcript)) and learns(settings.mode_in(key))
        ]

    def turns(self, transcript: Transcript, done: Progress) -> Iterator[Turn]:
        """What may be sent of one session, and has not been."""
        seen, is_finished = set(), True
        try:
            if done.is_finished(transcript) or self._is_private(transcript):
                return
            for turn in turns(transcript):
                is_barred = turn.external and not self.settings.learn_from_external_context
                if not (is_barred or (turn.id, turn.ending) in seen or done.has_turn(turn)):
                    seen.add((turn.id, turn.ending))  # a client may write a turn again
                    is_finished = False
                    if turn.prompt.at >= self.since:
                        yield turn
        except OSError as error:
            self._report(error.filename or transcript.path, error)
            return
        if is_finished:
            done.finish(transcript)

    def _is_private(self, transcript: Transcript) -> bool:
        """A fork holds a copy of its parent, so what is private in one is private in all its kin."""
        keys, kin = [transcript.session], set()
        for key in keys:
            kin.update(self._related[key])
            keys += {k for other in self._related[key] for k in (other.session, other.lineage)} - set(keys)
        is_marked = any(session.was_private(self.settings.folders, key) for key in keys)
        return is_marked or any(map(asks_for_privacy, kin))

    def _transcripts(self) -> Iterator[Transcript]:
        ours = os.fsencode(os.path.realpath(progress.folder(self.settings.folders)))
        for harness, path, status in files.listed(lambda error: self._report(error.filename, error)):
            file = Transcript(None, path, harness, stamp=files.stamp(status), last_at=int(status.st_mtime))
            try:
                # A distiller that was killed may have left its own.
                if (found := files.identified(file)) and os.path.dirname(found.cwd) != ours:
                    yield found
            except (OSError, InvalidError) as error:
                self._report(path, error)

    def _only(self, project: Project) -> Callable[[Transcript], str]:
        belongs = owned_by(project, self.settings)
        return lambda transcript: project.key if belongs(transcript) else ""

    def _any(self, found: list[Transcript]) -> Callable[[Transcript], str]:
        keys = {}
        for cwd in dict.fromkeys(transcript.cwd for transcript in found):
            if os.path.isabs(cwd) and os.path.isdir(cwd):
                project = identify(os.fsdecode(cwd), self.settings, record=False)
                self.projects[project.key], keys[cwd] = project, project.key
        owners = list(map(self._only, self.projects.values()))  # for a worktree that has gone
        return lambda t: keys.get(t.cwd) or next(filter(None, (owner(t) for owner in owners)), "")

    def _report(self, path: str | bytes, error: Exception) -> None:
        self.unreadable[os.fsdecode(path)] = getattr(error, "strerror", None) or str(error)
