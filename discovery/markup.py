"""A case as pieces for templates: with its word and its rule's words marked, or as a diff."""

import re
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from discovery.cases import item_of
from discovery.core.rules import Rule
from discovery.hints.core.leaning import Leaning
from inference.sources.base import Case

TOKEN = re.compile(r"\w+(?:['’]\w+)*\s*|\W\s*")
# In a diff, an unchanged stretch longer than this is folded away.
LONGEST_STRETCH = 320
CONTEXT = 100
# A text that keeps a smaller share of its words is shown whole, since its diff would be confetti.
LEAST_KEPT = 0.5


class Piece(NamedTuple):
    text: str
    kind: str = ""  # word, mark, leaned, ignored, ins, del or folded


class Cell(NamedTuple):
    name: str
    value: str
    before: str | None = None  # set only when it was changed
    is_marked: bool = False


def marked(case: Case, rule: Rule | None = None) -> dict[str, Any]:
    if case.row is not None:
        named = {part.column for part in rule.conditions} if rule else set()
        return {"cells": [Cell(name, value, None, name in named) for name, value in case.row.items()]}
    spans = dict.fromkeys(rule.marks(item_of(case)) if rule else [], "mark")
    if case.span:
        start, end = case.span
        spans = {span: kind for span, kind in spans.items() if span[1] <= start or span[0] >= end}
        spans[case.span] = "word"
    return _pieces(case, spans)


def with_leaning(case: Case, leaning: Leaning) -> dict[str, Any]:
    spans = dict.fromkeys(leaning.leaned_on, "leaned")
    spans |= dict.fromkeys(leaning.ignored, "ignored")
    return _pieces(case, spans | ({case.span: "word"} if case.span else {}))


def _pieces(case: Case, spans: dict[tuple[int, int], str]) -> dict[str, Any]:
    pieces, position = [], 0
    for (start, end), kind in sorted(spans.items()):
        pieces += [Piece(case.text[position:start]), Piece(case.text[start:end], kind)]
        position = end
    return {"pieces": [*pieces, Piece(case.text[position:])]}


def diff(original: Case, edit: Case) -> dict[str, Any]:
    if original.row is not None and edit.row is not None:
        pairs = ((name, value, original.row.get(name, "")) for name, value in edit.row.items())
        return {"cells": [Cell(name, new, None if new == old else old) for name, new, old in pairs]}
    start, whole, end = edit.text.partition(original.text.strip() or "\0")
    if whole and not (start[-1:].isalnum() or end[:1].isalnum()):  # it was only added to
        around = [Piece(start, "ins"), *_folded(whole), Piece(end, "ins")]
        return {"pieces": [piece for piece in around if piece.text.strip()]}
    before, after = TOKEN.findall(original.text), TOKEN.findall(edit.text)
    if Levenshtein.normalized_similarity(before, after) < LEAST_KEPT:
        return marked(edit) | {"replaced": {"pieces": _folded(original.text)}}
    pieces: list[Piece] = []
    removed = added = ""
    for change in Levenshtein.opcodes([*map(str.strip, before), ""], [*map(str.strip, after), ""]):
        text = "".join(after[change.dest_start : change.dest_end])
        if change.tag != "equal":
            removed, added = removed + "".join(before[change.src_start : change.src_end]), added + text
            continue
        pieces += [Piece(removed, "del"), Piece(added, "ins"), *_folded(text)]
        removed = added = ""
    return {"pieces": [piece for piece in pieces if piece.text]}


def _folded(text: str) -> list[Piece]:
    if len(text) <= LONGEST_STRETCH:
        return [Piece(text)]
    start = text.rfind(" ", 0, CONTEXT) + 1 or CONTEXT
    end = text.find(" ", -CONTEXT) + 1 or len(text) - CONTEXT
    return [Piece(text[:start]), Piece(text[start:end], "folded"), Piece(text[end:])]
