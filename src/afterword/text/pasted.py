"""The one test of whether a line was pasted: it looks like a quotation, code, a command or a log."""

_QUOTED = (">", "|", "│", "┃", "⎿", "⏺", "●")
_MACHINE_OPENINGS = (
    *("$ ", "❯ ", "➜ ", "% ", "// ", "/*", "#!", "@@", "+++ ", "--- ", "===", "{", "}", "├", "└", "<"),
    *("diff --git", "Traceback (", 'File "', "npm ERR!", "npm WARN", "Caused by:", "E   ", "remote:"),
    *("API Error", "Error:", "error:", "error[", "warning:", "fatal:", "hint:", "panic:"),
)
_LOG_LEVELS = frozenset(("TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL", "FAIL", "FAILED"))
_BULLETS = ("-", "*", "+", "•", "–")


def is_pasted(line: str) -> bool:
    stripped = line.strip()
    if not stripped:
        return False
    if stripped.startswith(_QUOTED) or stripped.startswith(_MACHINE_OPENINGS):
        return True
    if stripped[0] in '"“«' and stripped.rstrip(".,")[-1:] in '"”»':
        return True
    if is_item(line):
        return False
    if line.startswith(("    ", "\t")) or stripped.endswith(("{", ");", "};")):
        return True
    words = [word.strip("[]:") for word in stripped.split(None, 4)[:4]] or [""]
    is_stamped = words[0][:1].isdigit() and any(word.count(":") > 1 for word in words[:2])
    is_place = words[0].count(":") > 0 and words[0].rpartition(":")[2].isdigit() and stripped.count(": ") > 0
    is_exception = stripped.partition(": ")[0] == words[0] and words[0].endswith(("Error", "Exception"))
    is_lint = (
        words[0].replace(":", "").isdigit() and ":" in words[0] and words[1:2] in (["error"], ["warning"])
    )
    return is_lint or is_stamped or is_place or is_exception or _is_log_level(words)


def is_item(line: str) -> bool:
    mark, space, _ = line.lstrip().partition(" ")
    return bool(space) and (mark in _BULLETS or (mark[:-1].isdigit() and mark[-1] in ".)" and len(mark) < 4))


def _is_log_level(words: list[str]) -> bool:
    return words[0] in _LOG_LEVELS or (
        not _LOG_LEVELS.isdisjoint(words) and any(not word.isalpha() for word in words[:2])
    )
