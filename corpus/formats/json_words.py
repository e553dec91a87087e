"""The words of a JSON row, with their offsets, labels and sources, checked against each other."""

from collections.abc import Sequence
from typing import Any

from corpus.formats.extras import one_a_word, word_tags
from corpus.formats.messages import quoted
from corpus.formats.records import SOURCES, Malformed, Offsets, Record, find_words, place_words
from corpus.formats.values import checked_source

WORD_FIELDS = ("words", "tokens")
WORD_LABEL_FIELDS = ("labels", "ner_tags", "tags", "label", "ner", "upos", "pos_tags", "gold")
_USUAL_SOURCES = (None, *SOURCES)


def read_words(
    record: Record, row: dict[str, Any], text: str | None, words_field: str, labels_field: str | None
) -> None:
    """Move a row's word fields into the record."""
    words = row.pop(words_field)
    if not (all(words) and set(map(type, words)) <= {str}):
        raise Malformed(f'"{words_field}" must be a list of strings, none of them empty')
    offsets = row.pop("offsets", None)
    if text is None:
        record.text, record.offsets = place_words(words)
    elif offsets is None:
        record.offsets = find_words(text, words)
        if record.offsets is None:
            raise Malformed(f'"{words_field}" do not all occur in the text, in order')
    else:
        record.offsets = checked_offsets(text, words, one_a_word(offsets, len(words), "offsets"))
    if labels_field is None:
        row.pop("sources", None)
        return
    if (labels := row.pop(labels_field, None)) is not None:
        record.labels = word_tags(labels, len(words), labels_field)
    if (sources := row.pop("sources", None)) is not None:
        record.sources = [
            source if source in _USUAL_SOURCES else checked_source(source)
            for source in one_a_word(sources, len(words), "sources")
        ]


def named_tags(given: Any, names: Sequence[str]) -> Any:
    """Numbers replaced by their names, in a value or a list. Hugging Face writes "no label" as -1 or -100."""
    if isinstance(given, list):
        return [tag if isinstance(tag, list) else named_tags(tag, names) for tag in given]
    if type(given) is not int:
        return given
    if given >= len(names):
        raise Malformed(f"the label {quoted(given)} has no name, as only {len(names)} were given")
    return names[given] if given >= 0 else None


def checked_offsets(text: str, words: list[Any], offsets: list[Any]) -> Offsets:
    checked = []
    last_end, length = 0, len(text)
    for word, pair in zip(words, offsets, strict=True):
        start, end = pair if type(pair) is list and len(pair) == 2 else (None, None)
        if type(start) is not int or type(end) is not int:
            fault = "are not a pair of whole numbers"
        elif end > length:
            fault = f"run past the end of the text, which has {length} characters"
        elif not last_end <= start < end:
            fault = "are out of order"
        elif text[start:end] != word:
            fault = f"do not give the word {quoted(word)}; count Unicode code points, end exclusive"
        else:
            last_end = end
            checked.append((start, end))
            continue
        raise Malformed(f'the "offsets" {quoted(pair)} {fault}')
    return checked
