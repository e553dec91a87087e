"""The words of a JSON row, with their offsets, labels and sources, checked against each other."""

from typing import Any

from corpus.formats.records import Record, find_words, place_words
from corpus.formats.textfile import TextFile, quoted
from corpus.formats.values import checked_source

WORD_FIELDS = ("words", "tokens")
WORD_LABEL_FIELDS = ("labels", "ner_tags", "tags", "label", "ner", "upos", "pos_tags", "gold")


def read_words(
    file: TextFile,
    record: Record,
    row: dict[str, Any],
    text: str | None,
    words_field: str,
    labels_field: str | None,
) -> None:
    """Move a row's word fields into the record."""
    words = row.pop(words_field)
    if not all(isinstance(word, str) and word for word in words):
        raise file.refusal(record.line, f'"{words_field}" must be a list of strings, none of them empty')

    def take(field: str) -> list[Any] | None:
        entries = row.pop(field, None)
        if entries is not None and not (isinstance(entries, list) and len(entries) == len(words)):
            found = f"has {len(entries)}" if isinstance(entries, list) else "is not a list"
            raise file.refusal(
                record.line, f'"{field}" needs an entry for each of {len(words)} words but {found}'
            )
        return entries

    offsets = take("offsets")
    if text is None:
        record.text, record.offsets = place_words(words)
    elif offsets is None:
        record.offsets = find_words(text, words)
        if record.offsets is None:
            raise file.refusal(record.line, f'"{words_field}" do not all occur in the text, in order')
    else:
        record.offsets = _checked_offsets(file, record, words, offsets)
    if labels_field is None:
        row.pop("sources", None)
        return
    if (labels := take(labels_field)) is not None:
        if not all(isinstance(label, str | None) for label in labels):
            cause = (
                f'"{labels_field}" must hold label names such as "B-PER"; replace numbers with their names'
            )
            raise file.refusal(record.line, cause)
        record.labels = [(label or "").strip() or None for label in labels]
    if (sources := take("sources")) is not None:
        record.sources = [checked_source(file, record.line, source) for source in sources]


def _checked_offsets(
    file: TextFile, record: Record, words: list[str], offsets: list[Any]
) -> list[tuple[int, int]]:
    last_end = 0
    for word, pair in zip(words, offsets, strict=True):
        if not (isinstance(pair, list) and len(pair) == 2 and all(type(end) is int for end in pair)):
            fault = "are not a pair of whole numbers"
        elif pair[1] > len(record.text):
            fault = f"run past the end of the text, which has {len(record.text)} characters"
        elif not last_end <= pair[0] < pair[1]:
            fault = "are out of order"
        elif record.text[pair[0] : pair[1]] != word:
            fault = f"do not give the word {quoted(word)}; count Unicode code points, end exclusive"
        else:
            last_end = pair[1]
            continue
        raise file.refusal(record.line, f'the "offsets" {quoted(pair)} {fault}')
    return [(start, end) for start, end in offsets]
