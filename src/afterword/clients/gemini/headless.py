"""Ask Gemini CLI one question, with no tools, hooks, MCP servers, attachments or transcript."""

import json
import os
import shutil

from afterword.clients.child import Child, Question, Reply, record_in, total
from afterword.clients.gemini.hooks import home
from afterword.clients.gemini.transcripts import project_root
from afterword.clients.records import object_at, text_at
from afterword.clients.transcript import paths_in


def ask(child: Child, question: Question) -> Reply:
    as_json = {"responseMimeType": "application/json", "responseJsonSchema": question.schema}
    override = {"match": {"overrideScope": "core"}, "modelConfig": {"generateContentConfig": as_json}}
    settings = {
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "tools": {"core": []},
        "general": {"maxAttempts": 2},
        "context": {"includeDirectoryTree": False},
        "modelConfigs": {"customOverrides": [override]},
    }
    child.write(os.path.join(".gemini", "settings.json"), json.dumps(settings))
    try:
        output = child.run(
            *("-m", "flash", "-o", "json", "-e", "none", "--allowed-mcp-server-names", "none"),
            *("-p", "Answer in JSON."),
            stdin=question.without("@"),  # `@path` would attach that file
            GEMINI_SYSTEM_MD=child.write("rules.md", question.rules),
            GEMINI_CLI_TRUST_WORKSPACE="true",  # with `--skip-trust` the settings above are not read
            TMPDIR=child.folder,  # after an error it writes a report there, with the whole text
        )
    finally:
        _erase_transcripts(child.folder)
    result = record_in(output)
    models = object_at(object_at(result, "stats"), "models")
    tokens = sum(total(object_at(object_at(models, name), "tokens"), "total") for name in models)
    return Reply(text_at(result, "response"), tokens)


def _erase_transcripts(folder: str) -> None:
    """It always saves one. They are found by folder, since a run that fails may not name its session."""
    for kept in paths_in(os.path.join(home(), "tmp"), lambda _: None):
        if project_root(kept) == folder:
            shutil.rmtree(kept, ignore_errors=True)
