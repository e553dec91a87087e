"""The nested spans and relations that an import kept, as one sentence shows them."""

from typing import Any

from django.db.models import Case, Expression, OuterRef, Subquery, Sum, When
from django.db.models.functions import Length

from corpus.models import Sentence

QUOTED_CHARACTERS = 80


def is_shown(kept: dict[str, Any] | None) -> bool:
    """`kept` may hold only other people's annotations, which the screen never shows."""
    return bool(kept and (kept.get("spans") or kept.get("relations")))


def start_in_document(sentence_ids: list[int]) -> Expression:
    """How many characters come before each of these sentences. Null for a first one, and for all others."""
    earlier = Sentence.objects.filter(document_id=OuterRef("document_id"), pk__lt=OuterRef("pk"))
    characters = earlier.values("document_id").annotate(total=Sum(Length("text"))).values("total")
    return Case(When(pk__in=sentence_ids, then=Subquery(characters)))


def kept_in(kept: dict[str, Any], text: str, start: int) -> dict[str, Any] | None:
    """Those that touch `text`, which begins at `start` in its document. An end elsewhere has no text."""

    def quoted(span: dict[str, Any]) -> dict[str, Any]:
        first, last = max(0, span["start"] - start), max(0, span["end"] - start)
        words = text[first:last]
        ellipsis = "…" if len(words) > QUOTED_CHARACTERS else ""
        return {"text": words[:QUOTED_CHARACTERS] + ellipsis or None, "label": span.get("label") or ""}

    spans = [span for span in map(quoted, kept.get("spans") or []) if span["text"]]
    relations: list[dict[str, Any]] = [
        {"from": quoted(relation["from"]), "to": quoted(relation["to"]), "label": relation.get("label") or ""}
        for relation in kept.get("relations") or []
    ]
    relations = [relation for relation in relations if relation["from"]["text"] or relation["to"]["text"]]
    return {"spans": spans, "relations": relations} if spans or relations else None
