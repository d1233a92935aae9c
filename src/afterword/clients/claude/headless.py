"""Ask Claude Code one question, with no tools, hooks, MCP servers, attachments or transcript."""

import json

from afterword.clients.child import Child, Question, Reply, record_in, total
from afterword.clients.records import object_at, text_at

_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def ask(child: Child, question: Question) -> Reply:
    output = child.run(
        # Not `--bare`, which loses a subscription's sign-in.
        *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),
        *("--model", "haiku", "--system-prompt", question.rules),
        *("--output-format", "json", "--json-schema", json.dumps(question.schema)),
        stdin=question.text,
        CLAUDE_CODE_DISABLE_ATTACHMENTS="1",  # or `@path` in the text would send that file
        CLAUDE_CODE_MAX_RETRIES="2",
    )
    result = record_in(output)
    answer = result.get("structured_output")
    text = json.dumps(answer) if answer else text_at(result, "result")
    return Reply(text, total(object_at(result, "usage"), *_COUNTS))
