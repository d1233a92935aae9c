"""Tidy text from anywhere: printable, on one line, or cut to a length."""

_TERMINAL_CODE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)"
_LINE_BREAKS = "\r\v\f\u2028\u2029"
# Unicode's Default_Ignorable_Code_Point outside category Cf: variation selectors, fillers and reserved codes.
_IGNORABLE = (
    (0x034F, 0x034F), (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F), (0x2065, 0x2065),
    (0x3164, 0x3164), (0xFE00, 0xFE0F), (0xFFA0, 0xFFA0), (0xFFF0, 0xFFF8), (0xE0000, 0xE0FFF),
)  # fmt: skip
_JOINERS = "\u200c\u200d"
_EMOJI_STYLES = "\ufe0e\ufe0f"
_KEYCAP = "\u20e3"
# Normalising sorts a run of marks in quadratic time. Unicode's stream-safe format allows this many.
_MOST_MARKS = 30
_HALFWIDTH_MARKS = "\uff9e\uff9f"  # letters by category, marks once normalised


def printable(text: str) -> str:
    """The text without terminal codes, controls, invisible characters and endless runs of marks.

    Line breaks become `\\n`. An invisible character stays only where a script or an emoji needs it.
    """
    if text.isascii() and text.isprintable():
        return text
    if "\x1b" in text:
        import re

        text = re.sub(_TERMINAL_CODE, "", text)
    text = text.replace("\r\n", "\n")
    present = set(text)
    controls = {
        ord(char): "\n" if char in _LINE_BREAKS else None
        for char in present
        if not char.isprintable() and _is_control(char)
    }
    if controls:
        text = text.translate(controls)
    return text if text.isascii() else _visible(text, present)


def one_line(text: str) -> str:
    return " ".join(text.split())


def keep_ends(text: str, limit: int) -> str:
    """At most `limit` characters, taken from both ends, where the request in a long prompt usually is."""
    if len(text) <= limit:
        return text
    gap = "\n…\n"
    half = (limit - len(gap)) // 2
    return text[:half] + gap + text[-half:]


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _is_control(char: str) -> bool:
    is_surrogate = "\ud800" <= char <= "\udfff"
    return char not in "\t\n" and (char < "\xa0" or is_surrogate or char in _LINE_BREAKS)


def _visible(text: str, present: set[str]) -> str:
    from unicodedata import category

    kinds = {char: category(char) for char in present if not char.isascii()}
    hidden = {char for char, kind in kinds.items() if kind == "Cf" or _is_ignorable(char, kind)}
    marks = {char for char, kind in kinds.items() if kind[0] == "M" or char in _HALFWIDTH_MARKS} | hidden
    if not marks:
        return text
    kept: list[str] = []
    base, run = " ", 0
    for place, char in enumerate(text):
        if char not in marks:
            base, run = char, 0
        elif run == _MOST_MARKS:
            continue
        elif char in hidden:
            last = kept[-1] if kept else base
            is_repeat = last in hidden and not (last in _EMOJI_STYLES and char in _JOINERS)
            if is_repeat or not _is_needed(char, base, text[place + 1 : place + 2]):
                continue
            run += 1
        else:
            run += 1
        kept.append(char)
    return "".join(kept)


def _is_ignorable(char: str, category: str) -> bool:
    return category in ("Mn", "Lo", "Cn") and any(low <= ord(char) <= high for low, high in _IGNORABLE)


def _is_needed(char: str, base: str, following: str) -> bool:
    """Whether an invisible character shapes the letter or emoji before it, as in Persian or in "⚠️"."""
    is_symbol = not base.isascii() and not base.isspace() and (not base.isalpha() or base == "\u2139")
    if char in _EMOJI_STYLES:
        return is_symbol or (base in "0123456789#*" and following == _KEYCAP)
    if char in _JOINERS:
        return is_symbol or "\u0600" <= base < "\u1d00" or "\ua800" <= base < "\uac00" or base > "\ufb4f"
    return "\u180b" <= char <= "\u180f" and "\u1820" <= base <= "\u18aa"  # Mongolian's own selectors


# Separate what a person typed from what a harness or an editor put into the prompt.

# Blocks that are added around typed text, or that make up a whole prompt.
_WRAPPERS = """
    afterword-memory hook_context system-reminder system_reminder user-prompt-submit-hook session-start-hook
    ide_opened_file ide_selection ide_diagnostics additional_data attached_files environment_details
    environment_context user_instructions INSTRUCTIONS skill turn_aborted user_shell_command user_action
    command-name command-message local-command-stdout local-command-stderr local-command-caveat
    bash-input bash-stdout bash-stderr task-notification teammate-message subagent_notification state_snapshot
"""
# Tags around the typed text itself.
_CARRIERS = ("user_query", "command-args")
_IDE_OPENINGS = ("# Context from my IDE setup", "# Files mentioned by the user")
_IDE_REQUEST = "## My request for Codex:"
_MACHINE_OPENINGS = (
    "<task-notification>",
    "[Request interrupted by user",
    "Caveat: The messages below were generated by the user",
    "This session is being continued from a previous conversation",
    "Your task is to create a detailed summary of the conversation",
    "Another language model started to solve this problem",
    "You are performing a CONTEXT CHECKPOINT COMPACTION",
    "Generate a file named AGENTS.md that serves as a contributor guide",
    "Please analyze this codebase and create a CLAUDE.md file",
    "## Memory Writing Agent",
    "# AGENTS.md instructions",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "System: Please continue.",
)


def typed_text(prompt: str) -> str:
    """The part of a prompt that the person typed; empty when nobody typed it."""
    text = printable(prompt).strip()
    if "<" in text and not text.startswith(_MACHINE_OPENINGS):
        text = _unwrapped(text)
    if "[Image" in text:
        text = _without_spans(text, "[Image", "]").strip()
    if text.startswith(_IDE_OPENINGS):
        text = text.partition(_IDE_REQUEST)[2].strip()
    return "" if text.startswith(_MACHINE_OPENINGS) else text


def _unwrapped(text: str) -> str:
    for tag in _WRAPPERS.split():
        text = _without_spans(text, f"<{tag}", f"</{tag}>")
    for tag in _CARRIERS:
        text = text.replace(f"<{tag}>", "").replace(f"</{tag}>", "")
    return text.strip()


def _without_spans(text: str, opening: str, closing: str) -> str:
    kept = []
    position = search = 0
    while (start := text.find(opening, search)) >= 0:
        search = start + len(opening)
        if not text.startswith((">", ":", " ", "\n"), search):
            continue
        end = text.find(closing, search)
        if end < 0:
            # An unclosed tag is a block that was cut short if it opens the text, and a mention otherwise.
            if not text[:start].strip():
                return ""
            break
        kept.append(text[position:start])
        position = search = end + len(closing)
    return "".join(kept) + text[position:]
