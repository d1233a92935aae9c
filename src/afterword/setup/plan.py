"""What `install` and `uninstall` would do to one client's home. Nothing here writes."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from afterword.base.lean import digest_bytes
from afterword.clients.client import Client
from afterword.errors import AfterwordError, ConflictError
from afterword.setup import bundle, changes, commands, records
from afterword.setup.changes import Change
from afterword.setup.hooks_file import HooksFile
from afterword.setup.records import Manifest


class Plan(NamedTuple):
    client: Client
    changes: list[Change]
    backups: list[Change]
    notes: list[str]
    npm_gateway_url: str = ""  # from the command of a hook that is being replaced

    def is_of_hooks(self, change: Change) -> bool:
        return change.path == Path(self.client.home(), self.client.hooks_file)


class ReadOnlyError(AfterwordError):
    """The hooks file is managed elsewhere, so the user must add `snippet` there."""

    def __init__(self, path: Path, snippet: str) -> None:
        super().__init__(
            f"{path} is read-only. Add the hooks printed here to it, then run `afterword install` again "
            "for the launcher and the skills."
        )
        self.snippet = snippet


def install(client: Client, python: str, *, replace_npm: bool) -> Plan:
    home = Path(client.home())
    file, old = HooksFile(client), records.load_manifest(home)
    npm_hooks = file.find(commands.runs_npm_package)
    foreign = foreign_skills(home, old)
    has_npm = bool(npm_hooks or (foreign and not old and (home / "agent-memory-platform").is_dir()))
    _refuse_to_overwrite(home, foreign, has_npm=has_npm, replace_npm=replace_npm)

    files = {
        **bundle.skills(),
        **bundle.own_files(client),
        commands.LAUNCHER: commands.launcher_script(python),
    }
    manifest = old or Manifest(created_hooks_file=file.before is None, found_empty=file.empty_parts())
    manifest = manifest.model_copy(
        update={"files": {name: digest_bytes(data) for name, data in files.items()}}
    )
    wanted = bundle.wanted_groups(client)
    file.merge(
        wanted, lambda text: commands.is_ours(text) or commands.runs_npm_package(text), manifest.found_empty
    )
    if file.has_bom and not client.takes_bom:
        file.keeps_bom = False
        file.notes.append(f"The byte order mark goes, since {client.title} cannot read {file.path} with one.")
    snippet = json.dumps(client.blank_file() | {"hooks": wanted}, indent=2)
    edits = file.planned(ReadOnlyError(file.path, snippet))

    displaced = [path for folder in foreign for path in _files_in(folder)]
    contents: dict[Path, bytes | None] = dict.fromkeys([*displaced, *_untouched_files(home, old)])
    # A first manifest goes in before its files, so that `uninstall` finds those of a run that was killed.
    listing = {home / records.MANIFEST: manifest.model_dump_json(indent=2).encode() + b"\n"}
    contents |= ({} if old else listing) | {home / name: data for name, data in files.items()} | listing
    # The hooks go in last, so that they never name a launcher that is not there yet.
    planned = [*_changes(home, contents), *edits]
    folder = changes.backup_path(home / "skills")
    backups = [
        Change(folder / path.relative_to(home / "skills"), None, changes.read(path)) for path in displaced
    ]
    edited = {home / name for name in client.own_files}.difference(_untouched_files(home, old))
    backups += _backups(change for change in planned if change.path in edited)
    urls = filter(None, (commands.gateway_url_in(entry.command) for entry in npm_hooks))
    return Plan(client, planned, [*_backups(edits), *backups], file.notes, next(urls, ""))


def uninstall(client: Client) -> Plan:
    home = Path(client.home())
    manifest = records.load_manifest(home)
    if not manifest and commands.PROGRAM.encode() not in (changes.read(home / client.hooks_file) or b""):
        return Plan(client, [], [], [])
    file = HooksFile(client)
    file.merge({}, commands.is_ours, manifest.found_empty if manifest else ())
    if manifest and manifest.created_hooks_file and file.is_blank():
        file.delete()
    edits = file.planned(
        ConflictError(
            f"{file.path} is read-only. Remove the hooks that run {commands.PROGRAM} from it, then run "
            "`afterword uninstall` again."
        )
    )
    removed = _untouched_files(home, manifest)
    planned = [*edits, *_changes(home, dict.fromkeys([*removed, home / records.MANIFEST]))]
    kept = [home / name for name in (manifest.files if manifest else ()) if home / name not in removed]
    notes = [*file.notes, *(f"Kept {path}, which was edited." for path in kept if path.exists())]
    if file.find(commands.runs_ours):
        notes.append(f"Kept a hook of your own in {file.path} that runs {commands.PROGRAM}.")
    return Plan(client, planned, _backups(edits), notes)


def skill_folders(home: Path) -> list[Path]:
    return sorted({home.joinpath(*name.split("/")[:2]) for name in bundle.skills()})


def foreign_skills(home: Path, manifest: Manifest | None) -> list[Path]:
    """List our skill folders that hold anything but what we wrote, or are about to write."""
    ours = {(name, digest_bytes(data)) for name, data in bundle.skills().items()}
    ours.update(manifest.files.items() if manifest else ())

    def is_foreign(path: Path) -> bool:
        name = path.relative_to(home).as_posix()
        return path.is_symlink() or (name, digest_bytes(changes.read(path) or b"")) not in ours

    return [
        folder
        for folder in skill_folders(home)
        if folder.is_symlink() or folder.is_file() or any(map(is_foreign, _files_in(folder)))
    ]


def _files_in(folder: Path) -> Iterable[Path]:
    """List a folder's files, without what a killed install or a file manager leaves there."""
    paths = sorted(path for path in folder.rglob("*") if not path.is_dir())
    return [path for path in paths if not path.name.endswith((changes.DRAFT_SUFFIX, ".DS_Store"))]


def _refuse_to_overwrite(home: Path, foreign: list[Path], *, has_npm: bool, replace_npm: bool) -> None:
    if has_npm and not replace_npm:
        raise ConflictError(
            f"The npm package @staticeng/codex-agent-memory is installed in {home}. Run "
            "`afterword install --replace-npm` to back up its hooks and skills and take their place."
        )
    for folder in foreign:
        # Writing through a link would change files that belong to something else.
        is_plain = folder.is_dir() and not any(path.is_symlink() for path in (folder, *folder.rglob("*")))
        if not (has_npm and is_plain):
            raise ConflictError(
                f"The skill {folder} was modified or is not Afterword's. Move it out of {folder.parent} "
                "and try again."
            )


def _untouched_files(home: Path, manifest: Manifest | None) -> list[Path]:
    """List the files that are still as we wrote them. One that has become a link is the user's."""
    found = ((home / name, digest) for name, digest in (manifest.files.items() if manifest else ()))
    return [
        path
        for path, digest in found
        if not (path.is_symlink() or path.parent.is_symlink())
        and digest_bytes(changes.read(path) or b"") == digest
    ]


def _changes(home: Path, contents: dict[Path, bytes | None]) -> list[Change]:
    planned = []
    for path, after in contents.items():
        before, mode = changes.read(path), 0o700 if path == home / commands.LAUNCHER else 0o600
        cannot_run = before and mode & 0o100 and not path.stat().st_mode & 0o100
        if before != after or cannot_run:
            planned.append(Change(path, before, after, mode))
    return planned


def _backups(edits: Iterable[Change]) -> list[Change]:
    """Plan a copy of each file that is rewritten. One that is made or deleted needs none."""
    rewritten = (
        edit for edit in edits if None not in (edit.before, edit.after) and edit.before != edit.after
    )
    return [Change(changes.backup_path(edit.path), None, edit.before) for edit in rewritten]
