"""A labelled sentence as runs of text, for templates to show."""

from collections.abc import Sequence
from typing import NamedTuple

from corpus.models import Label
from corpus.scheme import Scheme


class Run(NamedTuple):
    text: str
    label: Label | None = None


def runs(
    text: str, offsets: Sequence[Sequence[int]], codes: Sequence[int | None], scheme: Scheme
) -> list[Run]:
    """One run for each span or tagged word, and plain runs between them."""
    found: list[Run] = []
    position = 0
    for (start, end), code in zip(offsets, codes, strict=False):
        label = scheme.label(code)
        if code is None or label is None or label.is_background:
            continue
        if code % 2 and found and found[-1].label == label:
            found[-1] = Run(found[-1].text + text[position:end], label)
        else:
            found += [Run(text[position:start]), Run(text[start:end], label)]
        position = end
    return [*found, Run(text[position:])]
