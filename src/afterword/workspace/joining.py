"""Which project a checkout belongs to when it is new, has moved or has another remote. Few hooks get here.

Git cannot tell a renamed remote from a clone of a template that was given its own: both keep their history.
So a project follows a new remote only if nothing speaks against it, and the user is told either way.
"""

import os
import time

from afterword.base.folders import is_place
from afterword.base.lean import Callable, NamedTuple, digest
from afterword.workspace import git
from afterword.workspace.aliases import Aliases, Record, label_of

_MOST_COMMITS = 50


class Checkout(NamedTuple):
    name: str  # its remote, or else `place`
    place: str  # the key of its folder
    mark: str  # stands for it wherever it moves
    common: str  # its git folder
    default: str  # the key for a name that is new


class Joining:
    """Decides for one checkout, and records it.

    `key_of_url` makes a key of a remote as a git folder spells it. `is_used` tells whether a key has
    memories. With `is_team`, only `project unlink` keeps a checkout from its remote's project.
    """

    def __init__(
        self,
        aliases: Aliases,
        checkout: Checkout,
        key_of_url: Callable[[str, str], str],
        is_used: Callable[[str], bool],
        *,
        is_team: bool,
    ) -> None:
        self._aliases, self._here, self._is_team = aliases, checkout, is_team
        self._key_of_url, self._is_used = key_of_url, is_used
        self._seen, self._known = aliases.read(checkout.mark), aliases.read(checkout.name)
        self._commits = git.visited(checkout.common)

    def settle(self) -> Record:
        """Give the checkout's record. `news` in it names what the user is to be told."""
        here, seen, aliases = self._here, self._seen, self._aliases
        decided = self._decide()
        record = {**seen, "name": here.name, "place": here.place, "common": here.common, **decided}
        if here.name != seen.get("name") and "apart" not in decided:
            record.pop("apart", None)
        if "news" in decided:
            record |= {"told": "", "since": str(int(time.time()))}
        if record["project"] != seen.get("project", record["project"]):
            record |= {"former": seen["project"], "commits": " ".join(self._commits[-1:])}
        elif not record.get("commits") or "news" in decided:
            record["commits"] = " ".join(self._commits[:1] + self._commits[-1:])
        if not record.get("apart") and (self._known.get("plain") or not aliases.key_of(here.name)):
            aliases.point(here.name, record["project"])
        aliases.write(here.mark, record)
        left = seen.get("place", here.place)
        has_outgrown = here.name != here.place and aliases.read(here.place).get("plain")
        if left != here.name and (seen.get("name") == left or has_outgrown):
            aliases.write(left, {"project": own_key(left, here.mark)})  # what comes there next starts afresh
        return record

    def _decide(self) -> Record:
        here, seen, known = self._here, self._seen, self._known
        if not seen:
            return self._first_sight()
        if here.name == seen.get("name"):
            return self._same_name()
        if here.name == here.place and seen.get("name") == seen.get("place"):
            self._aliases.point(here.name, seen["project"])
            return {"project": seen["project"]}  # moved
        if here.name == here.place or not (known or self._is_used(here.default)):
            return self._new_remote()
        project = known.get("project", here.default)
        if project == seen["project"]:
            self._aliases.point(here.name, project)  # back at a name that it had left
            return {"project": project}
        return {"project": project, "news": "left" if self._is_clone(project) else "joined"}

    def _first_sight(self) -> Record:
        here, known = self._here, self._known
        plain = known or self._aliases.read(here.place)
        if plain.get("plain"):  # a plain folder has become a repository
            return {"project": plain["project"]}
        project = known.get("project", here.default)
        if known.get("left") and self._aliases.key_of(known["left"]) == project and not self._is_team:
            # The name that the project has left lives on, so it may have been a template.
            key = own_key(here.place, here.mark, project)
            return {"project": key, "apart": "yes", "former": project, "news": "apart"}
        if not self._aliases.is_recording:
            return {"project": project}  # the news waits for a run that can keep it
        is_joining = self._members(project) or (here.name != here.place and self._is_used(project))
        if is_joining and not self._is_clone(project):
            return {"project": project, "news": "joined"}
        return {"project": project}

    def _same_name(self) -> Record:
        """Take over an alias that was changed elsewhere, or mend one that an earlier release got wrong."""
        here, seen = self._here, self._seen
        project = seen["project"] if seen.get("apart") else self._known.get("project", seen["project"])
        if project != seen["project"]:
            is_own = project == here.name or is_place(here.name) or self._is_team
            return {"project": project, "news": "left" if is_own else "joined"}
        if "common" in seen or project == here.name or is_place(here.name) or self._is_team:
            return {"project": project}
        # Two checkouts that left one remote for two others, or a folder that now has another history.
        names = {other["name"] for other in self._members(project)} - {project}
        rivals = [name for name in names if not is_place(name) and _path(name) != _path(here.name)]
        if not rivals and (is_place(project) or self._has_history(self._commits[:1]) is not False):
            return {"project": project}
        for name in (here.name, *rivals):
            self._aliases.part(name)
        return {"project": here.name, "news": "left"}

    def _new_remote(self) -> Record:
        here, seen = self._here, self._seen
        old, project = seen.get("name", ""), seen["project"]
        if seen.get("apart") or (old == seen.get("place") and is_place(project)):
            self._aliases.point(here.name, project)
            return {"project": project}  # its first remote
        if self._is_in_doubt(old, project):
            if here.name == here.place:
                return {"project": self._known.get("project", here.name), "news": "left"}
            self._aliases.part(here.name)
            return {"project": here.name, "news": "left"}
        self._aliases.point(here.name, project)
        self._aliases.write(old, {"project": project, **self._aliases.read(old), "left": here.name})
        return {"project": project, "news": "followed"}

    def _is_in_doubt(self, old: str, project: str) -> bool:
        """Tell whether anything suggests that the old remote and the new one are two repositories."""
        new, common = self._here.name, self._here.common
        if not (is_place(old) or is_place(new)):
            (old_owner, _, old_label), (owner, _, label) = (_path(n).rpartition("/") for n in (old, new))
            if old_owner != owner and old_label != label:
                return True  # a rename or a transfer changes one of them
        if old in (self._key_of_url(url, common) for url in git.remote_urls(common).values()):
            return True  # kept as `upstream`, say
        source = git.cloned_from(common)
        if is_place(old) and os.path.exists(source) and self._key_of_url(source, common) == old:
            return True
        if any(self._stands_elsewhere(other, project) for other in self._others()):
            return True
        return self._has_history(self._seen.get("commits", "").split() or self._commits[:1]) is False

    def _stands_elsewhere(self, other: Record, project: str) -> bool:
        """Tell whether another checkout is in the project, or has left it, with a remote other than ours."""
        if other.get("apart") or other["name"] == self._here.name:
            return False
        if other["project"] != project:
            return other.get("former") == project
        if not (common := other.get("common")):  # an earlier release did not note where it is
            return other["place"] != self._here.place
        is_there = common != self._here.common and os.path.isdir(common)
        return is_there and self._key_of_url(git.remote_url(common), common) != self._here.name

    def _has_history(self, commits: list[str]) -> bool | None:
        """Tell whether both HEAD and the last fetch share history with these commits. None if unknown."""
        common = self._here.common
        if not commits:
            return None
        fetched = git.fetched(common)[:_MOST_COMMITS]
        return git.share_history(common, commits, ["HEAD"]) and (
            not fetched or git.share_history(common, commits, fetched)
        )

    def _is_clone(self, project: str) -> bool:
        """Tell whether it shares history with a checkout of the project. Its own logs prove nothing."""
        commits = [
            commit
            for other in self._members(project)
            if other.get("news") != "joined"  # one that is unproven vouches for no other
            for commit in other.get("commits", "").split() + git.visited(other.get("common", ""))[-1:]
            if other.get("common") != self._here.common or commit in other.get("commits", "")
        ]
        return bool(commits and git.share_history(self._here.common, commits[:_MOST_COMMITS], ["HEAD"]))

    def _members(self, project: str) -> list[Record]:
        return [other for other in self._others() if other["project"] == project]

    def _others(self) -> list[Record]:
        return self._aliases.checkouts(but=self._here.mark)


def own_key(place: str, *occasion: str) -> str:
    """Make a key for a folder that is not the one which its path alone would give."""
    return f"{label_of(place)}@{digest(place, *occasion)[:12]}"


def _path(key: str) -> str:
    return key.partition("/")[2]
