"""Words and sentences, as nearly as Leadline finds them without its dictionaries. Offsets are code points."""

import re
import unicodedata
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise

from tokenizers import Regex
from tokenizers.pre_tokenizers import Split

WHOLE_UP_TO, LONGEST_PIECE, LONGEST_BLOCK = 60, 200, 200
GRAPHEMES = Split(Regex(r"\X"), "isolated")
ELIDED = re.compile(r"(?:(?i:[cdjlmnst]|un|sant|quest|.*(?:ll|qu))|(.*)[b-df-hj-np-tv-xzç])['’]")
VOWEL = re.compile(r"[aeiouhyàáâèéêëìíîïòóôùúûœ0-9]", re.IGNORECASE)
STOP = re.compile(r"""[.!?…؟।]["'”’»)\]]*\s+|[。！？]+[」』”’）]*""")
SHORTENED = re.compile(
    r"\b(?:[^\W\dI]|(?<=\n)I|Mrs?|Ms|Dr|Prof|St|Jr|Sr|Inc|Ltd|Co|[Nn]os?|Nr|Art|vs|etc)\.\s*\Z"
)


def split_words(text: str, word: str, unspaced: str, needs_dictionary: str) -> list[tuple[int, int]]:
    """`word` matches ASCII, so each grapheme is first replaced by a character that splits as it should."""
    if text.isascii():
        outline, starts = text, list(range(len(text) + 1))
    else:
        cleaned = re.sub("[\ud800-\udfff]", "\ufffd", text)
        graphemes = [grapheme for grapheme, _ in GRAPHEMES.pre_tokenize_str(cleaned)]
        outline = "".join(stand_in(grapheme, unspaced) for grapheme in graphemes)
        starts = [0, *accumulate(map(len, graphemes))]
    inside, words = inside_dictionary_words(text, needs_dictionary), list[tuple[int, int]]()
    for match in re.finditer(word, outline, re.VERBOSE | re.ASCII):
        start, end = starts[match.start()], starts[match.end()]
        if cut := elided_length(text[start:end]):
            words += [(start, start + cut), (start + cut, end)]
        else:
            words.append((words.pop()[0] if start in inside and words else start, end))
    return words


@lru_cache(maxsize=8192)
def stand_in(grapheme: str, unspaced: str) -> str:
    first = grapheme[0]
    if all(one.isspace() or unicodedata.category(one) in ("Cc", "Cf") for one in grapheme):
        return " "
    if grapheme.isascii() or grapheme == "’":
        return first.replace("’", "'")
    if not first.isalnum() or re.match(unspaced, first) or grapheme.endswith("\u20e3"):
        return "^"
    return "0" if first.isdigit() else "x"


def elided_length(word: str) -> int:
    """Of the first part of a word such as dell'Enel, or else 0."""
    at = word.replace("’", "'").find("'") + 1
    elided = word[: max(at - 1, 0)].isalpha() and VOWEL.match(word, at) and ELIDED.fullmatch(word[:at])
    return at if elided and (not elided[1] or elided[1].islower()) else 0


def inside_dictionary_words(text: str, script: str) -> set[int]:
    """The places where no word of Thai, Lao, Khmer or Burmese starts."""
    if not (runs := list(re.finditer(script + "{2,2000}", text))):
        return set()
    try:
        from icu4py.breakers import WordBreaker
    except ImportError:
        warnings.warn("Install icu4py to find words in Thai, Lao, Khmer and Burmese.", stacklevel=1)
        return set()
    words = ((run.start(), *word) for run in runs for word in WordBreaker(run[0], "und").segments())
    return {shift + at for shift, start, end in words for at in range(start + 1, end)}


def sentences_of(text: str, offsets: list[tuple[int, int]]) -> Iterator[tuple[str, list[tuple[int, int]]]]:
    """Each one's text, and its words' offsets in that."""
    for first, stop in pairwise(split_sentences(text, offsets)):
        start, end = offsets[first][0] if first else 0, offsets[stop][0] if stop < len(offsets) else None
        yield text[start:end], [(low - start, high - start) for low, high in offsets[first:stop]]


def split_sentences(text: str, offsets: list[tuple[int, int]]) -> list[int]:
    """The first word of each sentence, and then the number of words. A short text stays whole."""
    if len(offsets) <= WHOLE_UP_TO:
        return sorted({0, len(offsets)})
    places = [
        stop.end()
        for stop in STOP.finditer(text)
        if not text[stop.end() : stop.end() + 1].islower()
        and not SHORTENED.search(text, max(stop.start() - 5, 0), stop.end())
    ]
    for paragraph in re.finditer(r"\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*", text):
        # The lines of a short paragraph, such as an address, stay together.
        breaks = re.finditer(r"\n(?![a-z])", paragraph[0] if len(paragraph[0]) > LONGEST_BLOCK else "")
        places += [paragraph.start() + at for at in (0, *(one.end() for one in breaks))]
    firsts, cuts = {bisect_left(offsets, place, key=lambda word: word[0]) for place in places}, [0]
    for first, stop in pairwise(sorted(firsts | {0, len(offsets)})):
        parts = -(-(stop - first) // LONGEST_PIECE)
        cuts += [first + (stop - first) * part // parts for part in range(1, parts + 1)]
    return cuts
