"""Wording what is wrong with a user's file, or worth knowing about it."""

import reprlib
from collections.abc import Sequence

from jobs.errors import Refusal

MOST_LISTED = 5


def quoted(value: object) -> str:
    """A user's value, made short and safe for a one-line message."""
    text = reprlib.repr(value) if isinstance(value, list | dict) else str(value)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def listed(values: Sequence[object], most: int = 12) -> str:
    return ", ".join(map(quoted, values[:most])) + and_more(len(values) - most)


def and_more(count: int) -> str:
    return f" and {count:,} more" if count > 0 else ""


def refusal(place: str, cause: str) -> Refusal:
    return Refusal(" ".join(f"{place}: {cause}.".splitlines()))
