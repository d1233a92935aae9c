"""Every public name, one on a line. `python -m tests.promises.surface` adds the new ones to surface.txt."""

import asyncio
import inspect
from pathlib import Path

import click

import afterword
from afterword.cli.main import cli
from afterword.clients import NAMES, get
from afterword.mcp.server import build_server
from afterword.server.app import create_app
from afterword.settings import KEYS
from afterword.store.sqlite import SqliteStore

RECORD = Path(__file__).with_name("surface.txt")


def commands(command=cli, path="afterword"):
    yield f"command {path}"
    arguments = [param for param in command.params if isinstance(param, click.Argument)]
    yield from (f"command {path}: argument {place}" for place, _ in enumerate(arguments, 1))
    for param in command.params:
        for flag in (*param.opts, *param.secondary_opts) if param not in arguments else ():
            yield f"command {path} {flag}"
            yield from (f"command {path} {flag} {choice}" for choice in getattr(param.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def routes():
    document = create_app(SqliteStore("unopened.db"), policy="manual").openapi()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield f"route {method.upper()} {path}"
            for parameter in operation.get("parameters", ()):
                yield f"route {method.upper()} {path} {parameter['name']}"
    for name, schema in document["components"]["schemas"].items():
        model = name.partition("-")[0]  # some FastAPI versions add -Input or -Output
        yield from (f"body {model}.{field}" for field in schema.get("properties", ()))


def tools():
    for tool in asyncio.run(build_server(".").list_tools()):
        yield from (f"tool {tool.name} {argument}" for argument in tool.input_schema["properties"])


def python_api():
    for name in afterword.__all__:
        thing = getattr(afterword, name)
        yield f"python {name}"
        yield from (f"python {name}.{field}" for field in getattr(thing, "_fields", ()))
        members = vars(thing).items() if inspect.isclass(thing) else [("", thing)]
        for member, function in members:
            if inspect.isfunction(function) and not member.startswith("_"):
                called = f"python {name}.{member}".rstrip(".")
                yield from (f"{called}({argument})" for argument in inspect.signature(function).parameters)


def current():
    hooks = (f"hook {event} --harness {name}" for name in NAMES for event in get(name).events)
    settings = (f"setting {key}" for key in KEYS)
    return {*commands(), *routes(), *tools(), *python_api(), *hooks, *settings}


def recorded():
    return set(RECORD.read_text("utf-8").splitlines()) if RECORD.exists() else set()


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted(recorded() | current())) + "\n", "utf-8")
