"""What people call their columns and fields, likeliest first."""

import re
from collections.abc import Iterable, Sequence

TEXT = (
    *("text", "sentence", "review_text", "comment_text", "full_text", "content", "body", "message", "review"),
    *("tweet", "comment", "utterance", "query", "question", "document", "sms", "phrase", "input", "data"),
    *("prompt", "instruction"),
    *("texte", "texto", "testo", "tekst", "текст", "文本"),
)
LABEL = (
    *("label", "labels", "gold_label", "ner_tag", "ner_tags", "ner", "tag", "tags", "class", "category"),
    *("intent", "sentiment", "target", "polarity", "topic", "emotion", "upos"),
    *("étiquette", "etiqueta", "etichetta", "kategorie", "метка", "标签"),
)
LABELS = ("labels", "label", "categories", "cats", "intents", "topics", "classes", "emotions")
OUTPUT = ("output", "completion", "target", "target_text")
# Labels only when they hold a few repeated values.
RATING = ("rating", "stars", "score", "gold", "type", "pos")
ID = ("id", "doc_id", "document_id", "text_id", "uid", "uuid")
WORD = ("word", "token", "words", "tokens", "form")
SENTENCE_ID = ("sentence_id", "sent_id", "sentence", "sentence_idx", "sentence_no", "sentence_number", "sent")
PREDICTION = ("prediction",)
CONFIDENCE = ("confidence",)
SPLITS = frozenset({"train", "dev", "valid", "validation", "test"})
# Parts of the names of columns that repeat as labels do, but describe the row.
METADATA = frozenset(
    {"id", "source", "author", "user", "annotator", "date", "time", "created", "year", "lang", "language"}
    | {"split", "fold", "url", "file", "country", "channel", "note", "notes", "meta", "name"}
    | {"prediction", "predicted", "pred", "confidence", "probability"}
)
HEADINGS = frozenset(TEXT + LABEL + OUTPUT + ID + WORD + SENTENCE_ID + PREDICTION + CONFIDENCE)


def plain(name: str) -> str:
    """A name without its case, spacing and punctuation: " Sentence #" is "sentence"."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", name[:100]).casefold()))


def find(columns: Iterable[str], wanted: Sequence[str]) -> str | None:
    """The column with the likeliest of the wanted names."""
    by_name: dict[str, str] = {}
    for column in columns:
        by_name.setdefault(plain(column), column)
    return next((by_name[name] for name in wanted if name in by_name), None)


def numbered(index: int) -> str:
    return f"column {index + 1}"
