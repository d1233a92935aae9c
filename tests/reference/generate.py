"""`python -m tests.reference.generate` writes docs/reference/ from the code.

Each page is a Jinja template in `pages/`. What the code does not describe is in `descriptions.toml`.
In a template, `n("memory.MAX_TEXT")` prints a constant, and `value` gives it unformatted.
"""

import ast
import asyncio
import functools
import importlib
import inspect
import re
import tomllib
from pathlib import Path

import click
import jinja2

import afterword
from afterword.cli.main import SECTIONS, cli
from afterword.mcp.server import build_server
from afterword.memory.model import Memory
from afterword.server.app import create_app
from afterword.settings import KEYS, Settings
from afterword.store.sqlite import SqliteStore
from afterword.transfer.jsonl import to_record
from tests.sandbox import REPOSITORY

SOURCE = REPOSITORY / "src/afterword"
REFERENCE = REPOSITORY / "docs/reference"
TEMPLATES = Path(__file__).with_name("pages")
DESCRIPTIONS = tomllib.loads(Path(__file__).with_name("descriptions.toml").read_text("utf-8"))
NOTICE = "<!-- Written by `python -m tests.reference.generate`. Edit tests/reference/pages/{}. -->\n"


def described(table, names):
    """Pair each name in the code with its text, and refuse a name or a text that has no partner."""
    texts = DESCRIPTIONS[table]
    if unpaired := texts.keys() ^ set(names):
        raise LookupError(f"[{table}] in descriptions.toml and the code differ in {sorted(unpaired)}")
    return texts


@functools.cache
def constants():
    """List the module and name of every constant, such as ("memory.model", "MAX_TEXT")."""
    found = []
    for path in sorted(SOURCE.rglob("*.py")):
        module = ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
        for statement in ast.parse(path.read_text("utf-8")).body:
            if isinstance(statement, ast.Assign | ast.AnnAssign):
                names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
                found += [(module, name.id) for name in names if isinstance(name.ctx, ast.Store)]
    return found


def find_constant(path):
    """Find "memory.MAX_TEXT" anywhere under `memory`, so that a move within a package changes no page."""
    package, _, wanted = path.rpartition(".")
    found = [
        (module, name)
        for module, name in constants()
        if name.lstrip("_") == wanted and f"{module}.".startswith(f"{package}.")
    ]
    if len(found) != 1:
        raise LookupError(f"{path} must name one constant, and names {found}")
    return found[0]


def value(path):
    module, name = find_constant(path)
    return getattr(importlib.import_module(f"afterword.{module}"), name)


def number(path, unit=1):
    amount = value(path) / unit
    return f"{int(amount):,}" if amount.is_integer() else str(amount)


def helps(command, name, parent):
    context = click.Context(command, parent, name, terminal_width=110, help_option_names=[])
    yield command.get_help(context).partition("\n\nCommands:")[0]
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from helps(subcommand, inner, context)


def command_help(name):
    root = click.Context(cli, info_name="afterword")
    return "\n\n".join(helps(cli.get_command(root, name), name, root))


def settings():
    for name, key in KEYS.items():
        default = Settings._field_defaults[key.field]
        shown = "unset" if default in ("", None) else f"`{str(default).lower()}`"
        yield name, key.wanted, shown, f"{key.meaning}. {DESCRIPTIONS['settings'].get(name, '')}".strip()


def variables():
    source = "".join(path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    return described("variables", re.findall(r'"((?:AFTERWORD|AMP_MEMORY)_[A-Z_]*[A-Z])"', source))


def routes():
    paths = create_app(SqliteStore("unopened.db"), policy="manual").openapi()["paths"]
    names = [f"{method.upper()} {path}" for path in paths for method in paths[path]]
    return described("routes", [name for name in names if " /v1/" in name])


def tool_arguments(tool):
    for name, schema in tool.input_schema["properties"].items():
        form = schema.get("anyOf", [schema])[0]
        values = ", ".join(form.get("enum", ())) or form["type"]
        if "maximum" in form:
            values = f"{form['minimum']} to {form['maximum']}"
        is_required = name in tool.input_schema.get("required", ())
        default = "required" if is_required else schema.get("default") or "none"
        yield name, values, default, schema.get("description") or DESCRIPTIONS["tool_arguments"][name]


def signature(function):
    """Write a call's parameters with their defaults, as in `search(query, *, limit=10)`."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return function.__name__ + str(inspect.Signature(parameters)).replace("'", '"')


def api_calls():
    methods = [method for name, method in vars(afterword.ProjectMemory).items() if not name.startswith("_")]
    for function in (afterword.open_memory, *methods):
        docstring = inspect.getdoc(function) or DESCRIPTIONS["calls"][function.__name__]
        yield signature(function), " ".join(docstring.split())


def memory_type(field):
    return inspect.formatannotation(Memory.__annotations__[field])


def pages():
    """Return each page's file name and text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        n=number,
        value=value,
        DAY=86_400,
        sections=SECTIONS,
        command_help=command_help,
        settings=list(settings()),
        variables=variables(),
        fields=described("fields", to_record(Memory(""))),
        routes=routes(),
        tools=asyncio.run(build_server(".").list_tools()),
        tool_arguments=tool_arguments,
        api_names=afterword.__all__,
        api_calls=list(api_calls()),
        memory_type=memory_type,
    )
    names = environment.list_templates()
    return {name: NOTICE.format(name) + environment.get_template(name).render() for name in names}


if __name__ == "__main__":
    for file_name, text in pages().items():
        (REFERENCE / file_name).write_text(text, "utf-8")
