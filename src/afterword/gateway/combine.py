"""Make one answer of several stores' answers. Each function takes them with the person's own first."""

import time
from itertools import zip_longest

from afterword.base.lean import Callable, Iterable, Sequence
from afterword.errors import InvalidError
from afterword.memory import render
from afterword.memory.model import Context, Gone, Memory, News, Page, Recall, Recalled, Receipt, Shown
from afterword.text.fact_id import fact_id

FACT = "fact-"
_FOOTER_TOKENS = 25
_SAME_PROMPT = 3  # seconds
_ENDED = "-"  # in a cursor, for a store that has no more


def fact_key(text: str) -> str:
    """Name a note by its words, so that a session that has it from one store is not given the other's."""
    return FACT + fact_id(text)[:12]


def ranked(rankings: Iterable[Sequence[tuple[str, str]]], copies: dict[str, str]) -> list[str]:
    """Order the ids of `(id, text)` pairs, each fact once.

    Scores of two stores cannot be compared, so each one's best comes before any second. A note that is in
    both is given as the later store has it, where a reviewer may have reworded it. `copies` links the two.
    """
    rankings = list(rankings)
    ids = {id for ranking in rankings for id, _ in ranking}
    by_fact = {fact_id(text): id for ranking in rankings for id, text in ranking}
    in_turn = (pair for row in zip_longest(*rankings) for pair in row if pair)
    chosen = (copies[id] if copies.get(id) in ids else by_fact[fact_id(text)] for id, text in in_turn)
    return list(dict.fromkeys(chosen))


def found(rankings: Sequence[Sequence[Memory]], copies: dict[str, str]) -> list[Memory]:
    by_id = {memory.id: memory for ranking in rankings for memory in ranking}
    return [by_id[id] for id in ranked(([(m.id, m.statement) for m in one] for one in rankings), copies)]


def _results(rankings: Sequence[Sequence[Recalled]], copies: dict[str, str]) -> list[Recalled]:
    # A gateway other than ours may give no ids.
    keyed = [{result.id or result.summary: result for result in ranking} for ranking in rankings]
    by_key = {key: result for one in keyed for key, result in one.items()}
    pairs = ([(key, result.summary) for key, result in one.items()] for one in keyed)
    return [by_key[key] for key in ranked(pairs, copies)]


def recall(answers: Sequence[Recall], copies: dict[str, str], budget: int, exclude: Sequence[str]) -> Recall:
    results = _results([answer.results for answer in answers], copies)
    fresh = (result for result in results if fact_key(result.summary) not in exclude)
    search_ids = [answer.search_id for answer in answers if answer.results]
    return Recall(
        search_ids[-1] if search_ids else "",
        tuple(result for result, _ in render.within_limits(fresh, budget, int(time.time()))),
        known=tuple(id for answer in answers for id in answer.known),
        related=tuple(id for row in zip_longest(*(one.related for one in answers)) for id in row if id),
        warnings=tuple(dict.fromkeys(line for answer in answers for line in answer.warnings)),
    )


def gone(by_key: Sequence[News]) -> list[Gone]:
    """Find what one store holds under none of a project's keys. Asked for one, it calls the others' gone."""
    named = sorted((one for news in by_key for one in news.gone), key=lambda one: one.by)
    ids = [one.id for one in named]
    return list({one.id: one for one in named if ids.count(one.id) == len(by_key)}.values())


def unknown(
    added: Sequence[Recalled], copies: dict[str, str], exclude: Sequence[str]
) -> tuple[Recalled, ...]:
    """Pick the new notes that the session has from neither store, each fact once."""
    return tuple(note for note in _results([added], copies) if fact_key(note.summary) not in exclude)


def context(answers: Sequence[Context], copies: dict[str, str], budget: int) -> Context:
    now = int(time.time())
    results = _results([[Recalled(**note._asdict()) for note in one.shown] for one in answers], copies)
    costs = [render.tokens(render.entry(result, now, lean=True)) for result in results]
    left_out, room = sum(answer.left_out for answer in answers), budget - render.FRAME_TOKENS
    if left_out or sum(costs) > room:
        room -= _FOOTER_TOKENS
    shown, topics = [], [topic for answer in answers for topic in answer.topics]
    for result, cost in zip(results, costs, strict=True):
        if cost <= room:
            room -= cost
            shown.append(Shown(**result._asdict()))
        else:
            left_out += 1
            topics.insert(0, result.topic)
    topics = list(dict.fromkeys(filter(None, topics)))
    while topics and render.tokens(render.footer(left_out, topics)) > room + _FOOTER_TOKENS:
        topics.pop()
    joined = Context(
        "",
        tuple(shown),
        left_out=left_out,
        topics=tuple(topics),
        elsewhere=tuple(note for answer in answers for note in answer.elsewhere),
        warnings=tuple(dict.fromkeys(line for answer in answers for line in answer.warnings)),
    )
    return joined._replace(block="\n".join(render.start_lines(joined, now)))


def notes_in(answer: Context) -> tuple[Shown, ...]:
    """Give an answer's notes. From a gateway that sends only text, each line is one."""
    if answer.shown and all(note.summary for note in answer.shown):
        return answer.shown
    lines = (line.strip().removeprefix("- ") for line in answer.block.splitlines())
    return tuple(Shown("", summary=line) for line in lines if line)


def page(fetchers: Sequence[Callable[[str], Page]], cursor: str, limit: int, *, oldest_first: bool) -> Page:
    """Merge listings by age. The cursor holds, for each, its cursor and how much of that page was given."""
    places = (
        [part.partition(".") for part in cursor.split("~")] if cursor else [("0", "", "")] * len(fetchers)
    )
    if len(places) != len(fetchers) or not all(
        given.isdecimal() or given == _ENDED for given, _, _ in places
    ):
        raise InvalidError("That is not a cursor of this list. Start again from the first page.")
    pages = [
        Page((), "") if given == _ENDED else fetch(own)
        for fetch, (given, _, own) in zip(fetchers, places, strict=True)
    ]
    rests = [
        list(one.memories[0 if given == _ENDED else int(given) :])
        for one, (given, _, _) in zip(pages, places, strict=True)
    ]
    memories: list[Memory] = []
    # Once a listing that goes on has run out, its next row may be the one that is due.
    while len(memories) < limit and any(rests):
        if any(one.cursor and not rest for one, rest in zip(pages, rests, strict=True)):
            break
        first = min if oldest_first else max
        memories.append(first(filter(None, rests), key=lambda rest: rest[0].created_at).pop(0))
    parts = [
        f"{len(one.memories) - len(rest)}.{own}" if rest else f"0.{one.cursor}" if one.cursor else _ENDED
        for one, rest, (_, _, own) in zip(pages, rests, places, strict=True)
    ]
    return Page(tuple(memories), "" if set(parts) <= {_ENDED} else "~".join(parts))


def receipts(answers: Sequence[Sequence[Receipt]]) -> list[Receipt]:
    """Order receipts, newest first. One prompt leaves one in each store, at about the same time."""
    joined = list(answers[0]) if answers else []
    for answer in answers[1:]:
        unmatched = list(range(len(joined)))
        for receipt in answer:
            occasion = receipt.at_start, receipt.held
            alike = (place for place in unmatched if (joined[place].at_start, joined[place].held) == occasion)
            near = [place for place in alike if abs(joined[place].at - receipt.at) <= _SAME_PROMPT]
            if near:
                unmatched.remove(near[0])
                joined[near[0]] = receipt._replace(uses=joined[near[0]].uses + receipt.uses)
            else:
                joined.append(receipt)
    return sorted(joined, key=lambda receipt: -receipt.at)
