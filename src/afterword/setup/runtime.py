"""The Python environment that hooks run in. `pipx run` and `uvx` use a cache, which is emptied in time."""

import compileall
import filecmp
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from afterword import __version__
from afterword.base import folders
from afterword.base.files import make_private_folder
from afterword.base.program import NAME, typed
from afterword.errors import AfterwordError
from afterword.redaction.redact import safe
from afterword.setup import bundle, commands
from afterword.text.clean import one_line, shorten

BUILD_SECONDS = 900

_RESTARTED = "AFTERWORD_SETUP_RESTARTED"  # or a file that is dated in the future would restart it for ever


class Runtime(NamedTuple):
    python: str
    program: str  # `afterword`
    notes: tuple[str, ...] = ()


class _Tool(NamedTuple):
    install: list[str]  # the command, up to the package
    environment: Path
    bin_folder: Path


def running() -> Runtime:
    if folders.own_copy():  # by the name that outlasts an upgrade
        return _runtime_in(Path(folders.current_copy()))
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    search = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    return Runtime(sys.executable, shutil.which(NAME, path=search) or NAME)


def cache_owner(prefix: str = sys.prefix) -> str:
    """Name the tool in whose cache this environment lies, "pipx" or "uv"; empty for one that lasts."""
    for folder in Path(prefix).parents:
        if re.fullmatch(r"(archive|builds|environments)-v\d+", folder.name):
            return "uv"
        tag = folder / "CACHEDIR.TAG"
        if os.path.isfile(tag) and b"pipx" in tag.read_bytes():
            return "pipx"
    return ""


def restart_if_stale(arguments: list[str]) -> None:
    """Become `afterword ARGUMENTS` from a new copy, if the folder has changed since pipx made this one.

    `pipx run --spec .` reuses its copy for two weeks, so `setup` again would not upgrade.
    """
    pipx = cache_owner() == "pipx" and shutil.which("pipx")
    if not pipx or os.environ.pop(_RESTARTED, ""):
        return
    from urllib.request import url2pathname  # which loads `ssl`

    origin = _origin()
    folder = url2pathname(urlsplit(origin["url"]).path) if "dir_info" in origin else ""
    if folder and has_changed(Path(folder), since=Path(sys.prefix, "pyvenv.cfg").stat().st_mtime):
        os.environ[_RESTARTED] = "1"
        again = ["--no-cache", "--spec", folder, NAME, *arguments]
        if not commands.WINDOWS:
            os.execv(pipx, [pipx, "run", *again])
        # There `execv` splits an argument at its spaces and does not wait, and pipx cannot delete this copy
        # while it runs. With an option of its own, the new copy has another place in pipx's cache.
        sys.exit(subprocess.call([pipx, "run", "--pip-args=--no-input", *again]))


def has_changed(clone: Path, since: float) -> bool:
    patterns = ("pyproject.toml", "src/**/*", "hooks/*", "skills/**/*")
    paths = (path for pattern in patterns for path in clone.glob(pattern))
    return any(path.is_file() and path.suffix != ".pyc" and path.stat().st_mtime > since for path in paths)


def planned() -> Runtime:
    """Predict what `lasting` gives, without building it."""
    owner = cache_owner()
    if not owner:
        return running()
    tool = _tool(owner)
    environment = tool.environment if tool else _own_environment()
    return _runtime_in(
        environment, f"This runs from {owner}'s cache, so it would be installed in {environment}."
    )


def lasting() -> Runtime:
    """Return this environment or, from a cache, build one with the same code and `afterword` on PATH."""
    owner = cache_owner()
    runtime = _build(owner) if owner else running()
    if folders.own_copy():
        current = Path(folders.current_copy())
        runtime = _runtime_in(current, *_where(current, _link_programs(current, _bin_folder())))
    _check(runtime.python)
    return runtime


def _build(owner: str) -> Runtime:
    tool, notes = _tool(owner), []
    if tool:
        failure = "" if is_current(tool.environment) else _install_with(tool)
        if not failure:
            return _runtime_in(tool.environment, *_where(tool.environment, tool.bin_folder))
        notes.append(f"{owner} could not install Afterword ({failure}), so it was copied instead.")
    environment, bin_folder = _own_environment(), _bin_folder()
    try:
        if not is_current(environment):
            copy_into(environment)
        linked = _link_programs(environment, bin_folder)
    except OSError as error:
        raise AfterwordError(
            f"This runs from {owner}'s cache, and no lasting copy can be made in {environment}: "
            f"{error.strerror or 'a file cannot be copied'}. Put that right and try again."
        ) from None
    return _runtime_in(environment, *notes, *_where(environment, linked))


def _where(environment: Path, bin_folder: Path) -> list[str]:
    notes = [f"Afterword is installed in {environment}, with the `afterword` command in {bin_folder}."]
    if bin_folder not in map(Path, os.get_exec_path()):
        export = f"export PATH={shlex.quote(str(bin_folder))}:$PATH"
        how = " under Environment Variables in Windows' settings." if commands.WINDOWS else f": {export}"
        notes.append(f"That folder is not on your PATH. Add it{how}")
    return notes


def _check(python: str) -> None:
    """Check that a hook can start. Hooks fail open, so nobody would notice otherwise."""
    if _run([python, *commands.ISOLATION, "-c", "import afterword.hooks.main"]).returncode:
        raise AfterwordError(
            f"{python} cannot import Afterword's hooks without PYTHONPATH. Install the package, for "
            "example with pipx, and try again."
        )


def _own_environment() -> Path:
    return Path(folders.find().data, "runtime")


def _bin_folder() -> Path:
    return Path.home() / ".local" / "bin"


def _folder(environment: Path, kind: str) -> Path:
    places = dict.fromkeys(("base", "platbase"), str(environment))
    return Path(sysconfig.get_path(kind, "venv", places))


def _runtime_in(environment: Path, *notes: str) -> Runtime:
    scripts, suffix = _folder(environment, "scripts"), ".exe" if commands.WINDOWS else ""
    program = _script_name(NAME) if environment == _own_environment() else f"{NAME}{suffix}"
    return Runtime(str(scripts / f"python{suffix}"), str(scripts / program), notes)


def _script_name(program: str) -> str:
    """Name a launcher that we write. Windows runs a file by its extension."""
    return f"{program}.cmd" if commands.WINDOWS else program


def _run(argv: list[str]) -> subprocess.CompletedProcess[str]:
    # A linked file would die with uv's cache, and a hook has no time to compile.
    variables = {**os.environ, "UV_LINK_MODE": "copy", "UV_COMPILE_BYTECODE": "1"}
    variables.pop("PYTHONPATH", None)
    if (metadata.distribution(NAME).read_text("INSTALLER") or "").strip() == "pip":
        variables["PIPX_DEFAULT_BACKEND"] = "pip"  # uv does not read pip.conf, so it would ask another index
    try:
        return subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=variables,
            timeout=BUILD_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(argv, 1, "", type(error).__name__)


def _tool(owner: str) -> _Tool | None:
    program = (owner == "uv" and folders.variable("UV")) or shutil.which(owner)
    if not program:
        return None
    if owner == "uv":
        install, questions = ["tool", "install", "--reinstall"], ["tool dir", "tool dir --bin"]
    else:
        install = ["install"]
        questions = ["environment --value PIPX_LOCAL_VENVS", "environment --value PIPX_BIN_DIR"]
    answers = [_run([program, *question.split()]).stdout.strip() for question in questions]
    if not all(map(os.path.isabs, answers)):
        return None
    return _Tool(
        [program, *install, "--force", "--python", _base_python()], Path(answers[0], NAME), Path(answers[1])
    )


def _install_with(tool: _Tool) -> str:
    """Install with pipx or uv, keeping the extras that the user had. Returns the reason if it fails."""
    extras = _extras(Path(sys.prefix)) | _extras(tool.environment)
    result = _run([*tool.install, _requirement(extras)])
    last_line = (result.stderr.strip().splitlines() or ["no reason given"])[-1]
    return shorten(one_line(safe(last_line)), 200) if result.returncode else ""


def how_to_run() -> str:
    """Give what the user types to run this code again, if it runs from a cache and so is on no PATH."""
    runner = {"pipx": "pipx run --spec", "uv": "uvx --from"}.get(cache_owner())
    return f"{runner} {typed(_requirement(set()))} {NAME}" if runner else ""


def _requirement(extras: set[str]) -> str:
    """Write a requirement for this very code. The bare name could fetch something else."""
    name = f"{NAME}[{','.join(sorted(extras))}]" if extras else NAME
    origin = _origin()
    if not origin:
        return f"{name}=={__version__}"
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if "subdirectory" in origin:
        url += f"#subdirectory={origin['subdirectory']}"
    return f"{name} @ {url}"


def _origin() -> Any:
    """Read where the installer says that this code came from. It is empty for a package index."""
    return json.loads(metadata.distribution(NAME).read_text("direct_url.json") or "{}")


def _extras(environment: Path) -> set[str]:
    """Find our extras whose packages are all there. No installer records which were asked for."""
    search = list(
        map(str, environment.glob("Lib/site-packages" if commands.WINDOWS else "lib/*/site-packages"))
    )
    needs: dict[str, list[str]] = {}
    for line in metadata.requires(NAME) or ():
        if found := re.match(r"([\w.-]+).*extra == ['\"]([\w-]+)", line):
            needs.setdefault(found[2], []).append(found[1])
    return {
        extra
        for extra, packages in needs.items()
        if all(list(metadata.distributions(name=package, path=search)) for package in packages)
    }


def is_current(environment: Path) -> bool:
    def sources(package: Path) -> dict[Path, bytes]:
        paths = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(package): path.read_bytes() for path in paths}

    return (
        os.path.exists(_runtime_in(environment).python)
        and sources(_folder(environment, "purelib") / NAME) == sources(bundle.PACKAGE)
        and _extras(Path(sys.prefix)) <= _extras(environment)
    )


def copy_into(environment: Path, known_as: Path | None = None) -> None:
    """Copy this environment, with no tool or network. It is built aside, in case the run is killed.

    Its programs reach it by the link `known_as`, if there is one.
    """
    python = _runtime_in(known_as or environment).python
    draft, old = environment.with_suffix(".new"), environment.with_suffix(".old")
    make_private_folder(str(environment.parent))
    try:
        venv.create(draft, clear=True, symlinks=not commands.WINDOWS)
        _tie_to_version(draft)
        packages = _folder(draft, "purelib")
        ignored = shutil.ignore_patterns("pipx_shared.pth")
        shutil.copytree(sysconfig.get_path("purelib"), packages, ignore=ignored, dirs_exist_ok=True)
        compileall.compile_dir(packages / NAME, quiet=2)
        for program in metadata.distribution(NAME).entry_points.select(group="console_scripts"):
            script = _folder(draft, "scripts") / _script_name(program.name)
            script.write_bytes(commands.launcher_script(python, program.value))
            script.chmod(0o700)
        shutil.rmtree(old, ignore_errors=True)
        if environment.exists():
            environment.rename(old)
        draft.rename(environment)
    finally:
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)


def _tie_to_version(environment: Path) -> None:
    """Link to `python3.12`, not `python3`, which a system upgrade may turn into another version."""
    link = Path(_runtime_in(environment).python)
    versioned = Path(_base_python()).with_name("python{}.{}".format(*sys.version_info))
    if link.is_symlink() and versioned.exists():
        link.unlink()
        link.symlink_to(versioned)


def _base_python() -> str:
    return getattr(sys, "_base_executable", sys.executable)


def _link_programs(environment: Path, bin_folder: Path) -> Path:
    """Link our programs, and return the folder that has `afterword`. Another of that name is left alone."""
    scripts = _folder(environment, "scripts")
    bin_folder.mkdir(parents=True, exist_ok=True)
    for program in metadata.distribution(NAME).entry_points.select(group="console_scripts"):
        link, script = (folder / _script_name(program.name) for folder in (bin_folder, scripts))
        if link.exists():
            continue
        link.unlink(missing_ok=True)
        if commands.WINDOWS:  # where a link takes a privilege; a launcher works from any folder
            shutil.copyfile(script, link)
        else:
            link.symlink_to(script)
    name = _script_name(NAME)
    return bin_folder if filecmp.cmp(bin_folder / name, scripts / name, shallow=False) else scripts
