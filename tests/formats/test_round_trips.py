import csv
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.formats import Record, Shape, write_bytes
from corpus.formats.records import SOURCES
from corpus.words import split_words
from jobs.errors import Refusal

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
AWKWARD = [*" \t\r\n\"',;=+-@#_\\\u2028é北🙂", "Ada", "NA", "-DOCSTART-", "# id = 1", "sep=;", "```", "text"]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=10).map("".join)
DECISIONS = st.just((None, None)) | st.tuples(
    st.sampled_from(["O", "B-PER", "_", "-1", "a, b", "label"]), st.sampled_from(SOURCES)
)


@st.composite
def projects(draw):
    task = draw(st.sampled_from(["words", "documents"]))
    records = []
    for number, text in enumerate(draw(st.lists(TEXTS, min_size=1, max_size=4))):
        meta = draw(st.dictionaries(TEXTS, TEXTS | st.integers(), max_size=1))
        record = Record(text, draw(st.sampled_from(["", "=", "a b:"])) + str(number), meta)
        if task == "words":
            record.offsets = split_words(text)
            decisions = [draw(DECISIONS) for _ in record.offsets]
            record.labels = [label for label, _ in decisions]
            record.sources = [source for _, source in decisions]
        else:
            record.label, record.source = draw(DECISIONS)
        records.append(record)
    return task, records


def exported(format, task, *records):
    return b"".join(write_bytes(format, Shape(task), records)).decode()


@pytest.mark.parametrize("format", ["jsonl", "csv", "huggingface"])
@quick
@given(projects())
def test_json_lines_and_csv_read_back_without_loss(opened, format, project):
    task, records = project
    reading = opened(exported(format, task, *records))
    assert [replace(record, line=0) for record in reading.records()] == records
    assert (reading.format, reading.task) == ("csv" if format == "csv" else "jsonl", task)


@quick
@given(projects())
def test_conll_reads_back_with_its_words_labels_sources_and_ids(opened, project):
    def kept(record):
        return record.id, record.label, record.source, record.offsets, list(record.labelled_words())

    task, records = project
    reading = opened(exported("conll", task, *records))
    assert list(map(kept, reading.records())) == list(map(kept, records))
    assert reading.task == task


def test_json_lines_has_the_documented_fields():
    record = Record(
        "Ada", "7", offsets=[(0, 3)], labels=["B-PER"], sources=["human"], label="a", source="model"
    )
    common = {"id": "7", "text": "Ada", "meta": {}}
    words = {"words": ["Ada"], "offsets": [[0, 3]], "labels": ["B-PER"], "sources": ["human"]}
    assert exported("jsonl", "words", record) == json.dumps(common | words) + "\n"
    assert json.loads(exported("jsonl", "documents", record)) == common | {"label": "a", "source": "model"}


def test_json_lines_keeps_flags_and_predictions(read):
    record = Record("Win", "1", line=1, flagged=False, prediction="spam", confidence=0.25)
    assert read(exported("jsonl", "documents", record)) == [record]


@pytest.mark.parametrize("format", ["jsonl", "csv", "conll", "huggingface"])
@pytest.mark.parametrize(
    "text, span", [('see  "Ada" now', (6, 9)), ("Paris-Rome,", (6, 10)), ("我住在北京", (3, 5))]
)
def test_every_format_gives_the_same_span(read, format, text, span):
    offsets = split_words(text)
    labels = [
        "B-X" if start == span[0] else "I-X" if span[0] < start < span[1] else "O" for start, _ in offsets
    ]
    [record] = read(exported(format, "words", Record(text, "1", offsets=offsets, labels=labels)))
    inside = [pair for pair, label in zip(record.offsets, record.labels, strict=True) if label != "O"]
    assert (record.text, inside[0][0], inside[-1][1]) == (text, *span)


@pytest.mark.parametrize("format", ["jsonl", "csv", "conll", "huggingface"])
def test_an_undecided_word_is_never_written_as_background(sentences, format):
    content = exported(format, "words", Record("not yet", "1"))
    assert "O" not in content
    assert sentences(content) == [[("not", None), ("yet", None)]]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'=1"])
def test_a_formula_is_text_in_csv_and_unchanged_in_json_lines(text):
    record = Record(text, text, label=text)
    [row] = csv.DictReader(io.StringIO(exported("csv", "documents", record)))
    assert row["id"] == row["text"] == row["label"] == "'" + text
    assert json.loads(exported("jsonl", "documents", record))["text"] == text


def test_an_apostrophe_in_someone_elses_csv_is_kept(documents):
    assert documents("id,text,label,source\n1,'=1+1,a,human\n") == [("'=1+1", "a")]


def test_an_unknown_format_is_refused_before_anything_is_written():
    with pytest.raises(Refusal, match="jsonl, conll, csv"):
        write_bytes("xlsx", Shape("words"), [])
