"""Other labelling tools' exports, which would lose or invert labels if they were read as plain rows."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_BRAT_SPAN = re.compile(r"T\d+\t\S+ \d+ \d+[\t;]")


def unsupported(tool: str) -> str:
    return f"this looks like {tool}, which Leadline cannot read; convert it to CoNLL or Leadline's JSON Lines"


def tool_of_fields(row: Mapping[str, Any]) -> str | None:
    if {"annotation_id", "annotator"} <= row.keys() or (
        isinstance(row.get("data"), dict) and row.keys() & {"annotations", "completions", "predictions"}
    ):
        return "a Label Studio export"
    if "_task_hash" in row or row.get("answer") in ("accept", "reject", "ignore"):
        return "a Prodigy export"
    if "annotation_approver" in row or any(
        _holds_spans(row.get(field)) for field in ("label", "labels", "entities", "annotations", "spans")
    ):
        return "a doccano export or another list of spans"
    return None


def is_brat(lines: Sequence[str]) -> bool:
    return any(_BRAT_SPAN.match(line) for line in lines[:20])


def _holds_spans(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, list | dict) for item in value)
