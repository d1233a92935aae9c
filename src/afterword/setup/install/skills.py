"""Our skill folders in a harness's home."""

from collections.abc import Iterable
from pathlib import Path

from afterword.base.lean import digest_bytes
from afterword.setup.install import bundle, changes
from afterword.setup.install.manifest import Manifest


def folders(home: Path) -> list[Path]:
    return sorted({home.joinpath(*name.split("/")[:2]) for name in bundle.skills()})


def files_in(folder: Path) -> Iterable[Path]:
    """Without what a killed install or a file manager leaves there."""
    paths = sorted(path for path in folder.rglob("*") if not path.is_dir())
    return [path for path in paths if not path.name.endswith((changes.DRAFT_SUFFIX, ".DS_Store"))]


def foreign_folders(home: Path, manifest: Manifest | None) -> list[Path]:
    """Those that hold anything but what we wrote, or are about to write."""
    ours = {(name, digest_bytes(data)) for name, data in bundle.skills().items()}
    ours.update(manifest.files.items() if manifest else ())

    def is_foreign(path: Path) -> bool:
        name = path.relative_to(home).as_posix()
        return path.is_symlink() or (name, digest_bytes(changes.read(path) or b"")) not in ours

    return [
        folder
        for folder in folders(home)
        if folder.is_symlink() or folder.is_file() or any(map(is_foreign, files_in(folder)))
    ]
