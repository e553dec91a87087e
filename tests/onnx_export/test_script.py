"""The script's own cutting of text, against Leadline's."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.sentences import split_sentences
from corpus.words import split_words
from inference.encoding.encoder import split_into_windows
from inference.onnx.script import predict, splitting
from inference.onnx.writing import word_patterns

PARTS = [
    *(
        "Ada",
        "don't",
        "dell'Enel",
        "L’été",
        "Sant'Anna",
        "O'Hara",
        "e\u0301",
        "U.S.",
        "3.14",
        "@ada",
        "a@b.org",
    ),
    *("https://example.org/a", "東京", "に行く", "한국어", "हिन्दी", "مرحبا", "สวัสดีครับ", "👩‍👩‍👧", "🇮🇹", "1️⃣"),
    *(" ", " ", "\r\n", "\u200b", "\0", "\ud800", "...", ",", "--"),
]
quickly = settings(max_examples=150, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def patterns():
    return word_patterns()


@quickly
@given(st.lists(st.sampled_from(PARTS), max_size=8).map(" ".join))
def test_words(patterns, text):
    assert splitting.split_words(text, **patterns) == split_words(text)


@quickly
@given(st.integers(0, 70), st.integers(8, 20), st.booleans())
def test_windows(length, size, has_markers):
    ids, markers = list(range(10, 10 + length)), ([1], [2]) if has_markers else ([], [])
    model = SimpleNamespace(
        settings={"window": size, "opening": markers[0], "closing": markers[1], "padding": 0}
    )
    found, wanted = predict.Model.windows(model, ids), split_into_windows(ids, size, *markers, 0)
    assert [(own, own[keep]) for own, keep in found] == [(own, own[keep]) for own, keep in wanted]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Short. Whole.",
        "Dr. Ada J. Byron left at 3.14 today. “Why?” We know.\n\nA title\n\n" * 6,
        "on " * 450,
    ],
    ids=["empty", "short", "prose", "run-on"],
)
def test_sentences(text):
    offsets = split_words(text)
    assert splitting.split_sentences(text, offsets) == [
        0,
        *(stop for _, stop in split_sentences(text, offsets)),
    ]
