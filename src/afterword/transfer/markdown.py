"""Divide Markdown into facts, each with all the headings and lead-ins that it stands under."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt

from afterword.text.clean import keep_ends, one_line
from afterword.text.phrases import word_set

HEADING, TEXT, BULLET, STEPS, CODE = "heading", "text", "bullet", "steps", "code"
GAP = "gap"  # a list item that is no fact, such as a line of an index
MARKER = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])(?:\s|$)")
LONGEST_LEAD = 600  # characters, since it is repeated for each item
_LONGEST_RUN = 800  # bytes of items that only may depend on each other; more would crowd a recall
_TITLE = re.compile(
    r"(?:(?:project|auto|agent) )?(?:memory|memories|notes)(?: index)?|\w+\.md", re.IGNORECASE
)
_STEP = re.compile(r"^ {0,2}\d{1,9}[.)](?:\s|$)", re.MULTILINE)
#: Inline markup is kept as written, and `[a]: b` is text.
_PARSER = MarkdownIt().disable(["inline", "reference", "html_block", "code"])
_KINDS = {"heading_open": HEADING, "fence": CODE, "ordered_list_open": STEPS, "list_item_open": BULLET}

_ENGLISH = """
    the and with from into through when where which before after between during about under every each any
    must should never always don't doesn't isn't can't cannot not have were been you your our than uses using
    run runs go goes need needs keep keeps prefer prefers avoid live lives write writes read reads
"""
_ALSO_IN_OTHER_LANGUAGES = "a an is are was be has to of on in at by for do no we i use all will"
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
_OPENS_AS_A_SEQUEL = re.compile(
    r"(?:and|but|or|nor|so|then|yet|because|since|except\w*|unless|until|however|without|only|not|hence|thus"
    r"|which|both|neither|next|finally|afterwards?|even|again|still|plus|besides|see|why|how to apply|reason"
    r"|fix|fixed|cause|root cause|result|solution|workaround|note|caveat|update|for example|for instance"
    r"|example|e g|i e|if so|if not|in which|as a|doing so|to (?:fix|avoid|undo))\b"
)
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:it|its|they|them|their|he|she|his|her|these|those|such|there|here|same|former|latter|ones?|above"
    r"|below|follow(?:s|ing)|previous|everything|none|others?|another|otherwise|else|also|too|either|as well"
    r"|therefore|though|instead(?! of)|this(?! (?:project|repo|repository|codebase|file|machine|team)\b)"
    r"|(?:^|(?:without|with|of|for|in|after|before|from|to|on|do|if|when) )that|that$)\b"
)
_JUDGED = 1_000  # characters


class Block(NamedTuple):
    kind: str
    text: str
    depth: int = 0  # of a heading
    introduces: bool = False  # a list item that the rest of its list may hang on


class Item(NamedTuple):
    """Blocks that belong together."""

    headings: tuple[str, ...]
    leads: tuple[str, ...]
    blocks: list[Block]

    @property
    def text(self) -> str:
        if len(self.blocks) == 1:
            return self.blocks[0].text
        text, last = "", ""
        for kind, written, *_ in self.blocks:
            text += "\n" if kind == last == BULLET else "\n\n"
            text, last = text + (f"- {nested(written)}" if kind == BULLET else written), kind
        return text.strip()

    @property
    def parts(self) -> tuple[str, ...]:
        """Each paragraph, list item and numbered step."""
        split = (_STEP.split(block.text) if block.kind == STEPS else [block.text] for block in self.blocks)
        return tuple(part.strip() for parts in split for part in parts if part.strip())


def blocks(body: str) -> list[Block]:
    lines = body.split("\n")
    found = []
    tokens = _PARSER.parse(body)
    in_bullets = False
    for position, token in enumerate(tokens):
        if token.level == 0:
            in_bullets = token.type == "bullet_list_open"
        if not token.map or token.level != int(in_bullets) or token.type == "hr":
            continue
        kind = _KINDS.get(token.type, TEXT)
        first, *rest = "\n".join(map(str.rstrip, lines[token.map[0] : token.map[1]])).rstrip().split("\n")
        if kind == HEADING:
            text = tokens[position + 1].content
            is_sentence = token.markup == "-" and ("\n" in text or text.endswith((".", "。")))  # above a rule
            block = Block(TEXT, text) if is_sentence else Block(kind, text, int(token.tag[1]))
        elif kind == BULLET:
            text = f"{MARKER.sub('', first, count=1)}\n{textwrap.dedent(chr(10).join(rest))}".strip()
            ends_outdented = bool(rest) and not rest[-1][0].isspace()  # a lead-in with no blank line above
            block = Block(kind, text, introduces=ends_outdented or ends_in_colon(text))
        else:
            block = Block(kind, "\n".join((first, *rest)).strip())
        is_comment = block.text.startswith("<!--") and block.text.find("-->") == len(block.text) - 3
        if block.text and not is_comment:
            found.append(block)
    return found


def items(document: Sequence[Block]) -> list[Item]:
    """Group blocks into facts. A heading with no text opens a section, and adds nothing to its items."""
    english = _is_english("\n".join(block.text for block in document if block.kind in (TEXT, BULLET)))
    found: list[Item] = []
    above: list[tuple[Block, tuple[str, ...]]] = []  # each open heading, and what introduces its subsections
    for heading, content, has_subsections in _sections(document):
        above = [entry for entry in above if entry[0].depth < heading.depth]
        is_title = heading.depth == 1 and _TITLE.fullmatch(heading.text)
        if heading.depth and not content and not has_subsections and not is_title:
            if len(heading.text.split()) > 2 or not heading.text.isascii():  # a statement set as a heading
                content, heading = [Block(TEXT, heading.text)], heading._replace(text="")
        elif is_title:
            heading = heading._replace(text="")
        section = _Section(english)
        section.read(content, has_subsections)
        inherited = tuple(lead for _, leads in above for lead in leads)
        above.append((heading, section.outer))
        headings = tuple(one_line(_bounded(block.text)) for block, _ in above if block.text)
        found += (Item(headings, inherited + item.leads, item.blocks) for item in section.items)
    return _with_spare_leads(found, document)


def context(headings: Sequence[str], leads: Sequence[str]) -> str:
    """Write what goes in front of an item, such as "Build > CI: Before a release:"."""
    path = " > ".join(heading.rstrip(":： ") for heading in headings)
    parts = (f"{path}:" if path else "", " ".join(lead + ":" * lead[-1:].isalnum() for lead in leads))
    return " ".join(keep_ends(part, LONGEST_LEAD) for part in parts if part)


def in_context(before: str, text: str) -> str:
    opens_a_block = MARKER.match(text) or text.startswith(("```", "~~~", "|", ">", "#"))
    return f"{before}{chr(10) if opens_a_block else ' '}{text}" if before else text


def nested(text: str) -> str:
    return textwrap.indent(text, "  ").lstrip()


def ends_in_colon(text: str) -> bool:
    return unicodedata.normalize("NFKC", text.rstrip("*_ ")[-1:]) in (":", "፦", "៖")


def is_label(text: str) -> bool:
    """Tell whether a paragraph is set as a lead-in or a heading, such as "Steps:" or "**Build**"."""
    is_set_off = text[:1] + text[-1:] in ("**", "__", "<>", "[]", "【】") or text.startswith("#")
    return ends_in_colon(text) or (is_set_off and "\n" not in text)


def _sections(document: Sequence[Block]) -> Iterator[tuple[Block, list[Block], bool]]:
    heading = Block(HEADING, "")
    content: list[Block] = []
    for block in document:
        if block.kind == HEADING:
            yield heading, content, block.depth > heading.depth
            heading, content = block, []
        else:
            content.append(block)
    yield heading, content, False


def _with_spare_leads(found: list[Item], document: Sequence[Block]) -> list[Item]:
    """Add each paragraph that no item carries in full as a fact, unless it only announces an index."""
    carried = {block.text for item in found for block in item.blocks}
    for leads in {item.leads for item in found}:
        carried.update(leads if sum(map(len, leads)) + len(leads) <= LONGEST_LEAD else ())
    titles: dict[int, str] = {}
    for block in document:
        if block.kind == HEADING:
            titles = {depth: title for depth, title in titles.items() if depth < block.depth}
            titles[block.depth] = "" if block.depth == 1 and _TITLE.fullmatch(block.text) else block.text
        elif block.kind == TEXT and block.text not in carried and not _is_caption(block.text):
            found.append(Item(tuple(filter(None, titles.values())), (), [block]))
    return found


def _bounded(text: str) -> str:
    """Abridge a lead-in so that it is cheap to repeat, yet still over `LONGEST_LEAD` if it was."""
    return keep_ends(text, 2 * LONGEST_LEAD)


def _is_caption(text: str) -> bool:
    return is_label(text) and text.isascii() and len(text.split()) <= 2


class _Section:
    """Groups the blocks between two headings."""

    def __init__(self, english: bool) -> None:
        self.items: list[Item] = []
        self.outer: tuple[str, ...] = ()  # introduces the rest of the section, and its subsections
        self._english = english
        self._lead: tuple[str, ...] = ()  # introduces the current list
        self._list: list[Item] = []  # the latest items, to which the next block may belong
        self._takes = ""  # the kind of block that the last item takes without question

    def read(self, content: list[Block], has_subsections: bool) -> None:
        kinds = [BULLET if block.kind == GAP else block.kind for block in content]
        more_follows = has_subsections or BULLET in kinds
        was_outer = False
        for place, block in enumerate(content):
            ahead = kinds[place + 1 : place + 3]
            is_outer = False
            if block.kind == GAP:
                self._list, self._takes = [], ""
            elif block.kind == BULLET:
                self._bullet(block)
            elif block.kind != TEXT:
                self._join(block)
                self._takes = BULLET if block.kind == STEPS else self._takes
            elif ahead[:1] == [BULLET] and self._may_be_under_lead(block):
                self._merge(*(Block(TEXT, lead) for lead in self._lead))
                self._join(block)
                self._takes = BULLET
            elif ahead[:1] == [BULLET] and (not self._list or is_label(block.text) or self._alone(block)):
                self._lead, self._list, self._takes = (_bounded(block.text),), [], ""
            elif is_label(block.text):
                is_outer = (
                    ahead == [TEXT, BULLET]
                    or (ahead[:1] == [TEXT] and is_label(content[place + 1].text))
                    or (has_subsections and not ahead)
                )
                self._lead, self._list = (), []
                if not is_outer:
                    self._start(block)
                    self._takes = TEXT if ahead[:1] == [TEXT] else BULLET
            elif not self.items and more_follows and ahead[:1] in ([], [TEXT]) and not self._alone(block):
                is_outer = True
            else:
                self._paragraph(block)
            if is_outer:
                outer = (*self.outer, block.text) if was_outer else (block.text,)
                self.outer = outer if len(joined := " ".join(outer)) <= LONGEST_LEAD else (_bounded(joined),)
            was_outer = is_outer

    def _bullet(self, block: Block) -> None:
        if self._takes and self._list:
            self._join(block)
        elif not self._list or self._alone(block):
            self._start(block)
        elif len(run := self._list[-1].blocks) > 1 and _size([*run, block]) > _LONGEST_RUN:
            self._start(run[-1], block)  # again, so that no item is without the one before it
        else:
            self._join(block)
        if block.introduces:
            self._takes = BULLET

    def _paragraph(self, block: Block) -> None:
        if self._takes != TEXT and (not self._list or self._alone(block)):
            self._lead, self._list = (), []
            self._start(block)
        else:  # it may be about the whole list, as "None of the above is allowed" is
            self._merge()
            self._join(block)
        self._takes = TEXT if self._takes == TEXT else BULLET

    def _may_be_under_lead(self, block: Block) -> bool:
        """Tell whether a second lead-in, such as "Database:", may still stand under the first."""
        has_first = self._lead or (self._list and is_label(self._list[0].blocks[0].text))
        return bool(has_first and self._list and not self.outer) and not self._alone(block)

    def _merge(self, *lead: Block) -> None:
        """Make one item of the current list, with its lead-in inside if that is given."""
        if lead or len(self._list) > 1:
            merged = {id(part): part for item in self._list for part in item.blocks}
            del self.items[-len(self._list) :]
            self._lead, self._list = () if lead else self._lead, []
            self._start(*lead, *merged.values())

    def _start(self, *run: Block) -> None:
        self._list.append(Item((), self.outer + self._lead, list(run)))
        self.items.append(self._list[-1])

    def _join(self, block: Block) -> None:
        if self._list:
            self._list[-1].blocks.append(block)
        else:
            self._start(block)

    def _alone(self, block: Block) -> bool:
        return self._english and _stands_alone(block.text)


def _size(run: list[Block]) -> int:
    return sum(len(block.text.encode()) for block in run)


def _is_english(text: str) -> bool:
    words, english = _words(text), word_set(_ENGLISH)
    return 20 * sum(word in english for word in words) >= len(words) > 0


def _stands_alone(text: str) -> bool:
    """Tell whether an item of an English document makes sense without its neighbours.

    "We use pnpm" does, and "It is faster" does not. What cannot be judged stays with its neighbour.
    """
    words = _words(text[:_JUDGED])
    if not "".join(words).isascii() or text.lstrip("*_ ").startswith(("(", "→", "->", "=>", "…", "...")):
        return False
    if word_set(_ENGLISH).isdisjoint(words) and word_set(_ALSO_IN_OTHER_LANGUAGES).isdisjoint(words):
        return False
    # After the first sentence, a pronoun has something of its own to refer to.
    first = " ".join(_words(re.split(r"[.;!?]\s", text[:_JUDGED], maxsplit=1)[0]))
    return not (_OPENS_AS_A_SEQUEL.match(" ".join(words)) or _POINTS_ELSEWHERE.search(first))


def _words(text: str) -> list[str]:
    prose = re.sub(r"`[^`]*`", " ", text).replace("’", "'").lower()
    return _WORD.findall(" ".join(word for word in prose.split() if "/" not in word))
