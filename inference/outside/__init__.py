"""Any classifier behind one interface: `classifier(cases, progress)` gives a `Verdict` for each `Case`.

This module is light. `huggingface` and `own` import torch, so only workers and commands may import them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from jobs.progress import Progress


@dataclass(frozen=True)
class Case:
    """A text, one word of it (`span`), or a table's `row` with the text that stands for it."""

    text: str
    span: tuple[int, int] | None = None
    row: dict[str, str] | None = None

    @classmethod
    def of_row(cls, row: Mapping[str, Any]) -> "Case":
        cells = {name: "" if cell is None else str(cell).strip() for name, cell in row.items()}
        return cls("; ".join(f"{name}: {cell}" for name, cell in cells.items() if cell), row=cells)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Case":
        span = stored.get("span")
        return cls(stored["text"], (span[0], span[1]) if span else None, stored.get("row"))

    def to_json(self) -> dict[str, Any]:
        parts = {"text": self.text, "span": self.span and list(self.span), "row": self.row}
        return {name: part for name, part in parts.items() if part is not None}

    @property
    def word(self) -> str:
        return self.text[slice(*self.span)] if self.span else ""


class Verdict(NamedTuple):
    label: str
    confidence: float  # of that label


Classifier = Callable[[Sequence[Case], Progress], list[Verdict]]
