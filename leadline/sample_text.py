"""The sample's text: Python's own language reference, which puts its code terms in double quotes."""

import re
from collections.abc import Iterator
from pydoc_data.topics import topics

from corpus.formats import Record
from corpus.words import split_words

CODE = "code"
SENTENCE_END = re.compile(r"(?<=[a-z\")][.?]) (?=[A-Z])")
EMPHASIS = re.compile(r"(?<!\S)\*{1,2}(\w[^*\"]*)\*{1,2}")
WORDS_IN_A_SENTENCE = range(6, 41)


def sample_records() -> Iterator[Record]:
    """Each distinct sentence of prose with its quotes removed, and what they held labelled as code."""
    seen = set()
    for topic, page in topics.items():
        for paragraph in re.split(r"\n\s*\n", page):
            prose = EMPHASIS.sub(r"\1", " ".join(paragraph.split()).removeprefix("* "))
            for sentence in SENTENCE_END.split(prose):
                record = _record(sentence, topic)
                if record and record.text not in seen:
                    seen.add(record.text)
                    yield record


def _record(sentence: str, topic: str) -> Record | None:
    parts = sentence.split('"')
    is_prose = re.fullmatch(r"[A-Z].*[.?]", sentence) and not re.search(r"[|=*>#_`]|--", "".join(parts[::2]))
    if not is_prose or len(parts) % 2 == 0 or "" in parts[1::2]:
        return None
    text, offsets, labels = "", [], []
    for index, part in enumerate(parts):
        for position, (start, end) in enumerate(split_words(part)):
            offsets.append((len(text) + start, len(text) + end))
            labels.append(f"{'I' if position else 'B'}-{CODE}" if index % 2 else "O")
        text += part
    if len(offsets) not in WORDS_IN_A_SENTENCE:
        return None
    return Record(text=text, meta={"topic": topic}, offsets=offsets, labels=list(labels))
