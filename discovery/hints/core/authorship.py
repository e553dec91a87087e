"""Whose work an edit is, once its writer has seen the machine's proposals."""

import unicodedata
from collections.abc import Sequence
from enum import StrEnum

from rapidfuzz.distance import Levenshtein

from discovery.core.items import fold

# About two words. Spaces, punctuation, capitals and accents are not counted.
LETTERS_OF_ONES_OWN = 10


class Author(StrEnum):
    PERSON = "person"
    MACHINE = "machine"  # a proposal that was sent as it was, or nearly
    BOTH = "both"  # a proposal that the person changed


def author_of(edit: str, original: str, proposals: Sequence[str]) -> Author:
    if not proposals:
        return Author.PERSON
    sent, before = _letters(edit), _letters(original)
    author = Author.PERSON
    for proposed in map(_letters, proposals):
        changed = Levenshtein.distance(proposed, sent)
        # Beside a proposal that changes one word, a person's own change of that word is only a few letters.
        if changed < min(LETTERS_OF_ONES_OWN, max(2, Levenshtein.distance(before, proposed) / 2)):
            return Author.MACHINE
        if changed < Levenshtein.distance(before, sent):
            author = Author.BOTH
    return author


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", fold(text))))
