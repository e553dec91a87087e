import json

import pytest

ROWS = [{"id": 7, "text": "a\r\nb\r\nAda", "label": 1}, {"id": "x", "text": "Zoë\u2028left", "label": None}]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        "\n".join(map(json.dumps, ROWS)).replace("null", "NaN").replace(": 1}", ": 1.0}"),
    ],
)
def test_rows_read_the_same_however_they_were_saved(read, content):
    rows = [(record.id, record.text, record.label) for record in read(content, "data.txt")]
    assert rows == [("7", "a\r\nb\r\nAda", "1"), ("x", "Zoë\u2028left", None)]


@pytest.mark.parametrize(
    "row, task",
    [
        ({"text": "Hi"}, None),
        ({"text": "Hi", "label": None}, "documents"),
        ({"text": "Hi", "label": "a", "tags": ["x"]}, "documents"),
        ({"words": ["Hi"], "label": "a"}, "documents"),
        ({"words": ["Hi"], "labels": [None]}, "words"),
        ({"tokens": ["Hi"]}, "words"),
    ],
)
def test_the_fields_tell_the_task(opened, row, task):
    reading = opened(json.dumps(row))
    assert (reading.task, [record.text for record in reading.records()]) == (task, ["Hi"])


@pytest.mark.parametrize("field", ["tags", "ner_tags"])
def test_tokens_with_named_tags(sentences, field):
    row = {"tokens": ["New York", "waits"], field: [" B-LOC", "O"]}
    assert sentences(json.dumps(row)) == [[("New York", "B-LOC"), ("waits", "O")]]


def test_words_with_no_offsets_are_found_in_the_text(read):
    [record] = read(json.dumps({"text": "🙂 Ada,  Ada", "words": ["🙂", "Ada", ",", "Ada"]}))
    assert record.offsets == [(0, 1), (2, 5), (5, 6), (8, 11)]


def test_unknown_fields_join_the_metadata(read):
    [record] = read('{"Review": "Good", "Sentiment": "pos", "meta": {"a": 1}, "source": "web", "n": [2]}')
    assert (record.text, record.label, record.source) == ("Good", "pos", None)
    assert record.meta == {"a": 1, "source": "web", "n": [2]}


def test_a_prediction_is_not_a_label(read):
    [record] = read('{"text": "Win", "prediction": "spam", "confidence": 0.75, "flagged": true}')
    assert (record.label, record.prediction, record.confidence, record.flagged) == (None, "spam", 0.75, True)
