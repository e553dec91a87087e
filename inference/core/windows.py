"""Fit text of any length to an encoder's window, and batch the windows with little padding."""

from collections.abc import Iterator
from typing import NamedTuple


class Window(NamedTuple):
    ids: list[int]
    keep: slice  # the positions whose vectors are used; it never reaches into a batch's padding


def split_into_windows(
    ids: list[int], size: int, opening: list[int], closing: list[int], padding: int
) -> list[Window]:
    """Overlapping windows of `size` tokens whose kept parts, joined, are opening + ids + closing.

    Each kept token has at least an eighth of a window on both sides, unless the text ends there.
    """
    if len(ids) <= size:
        whole = opening + ids + closing or [padding]
        return [Window(whole, slice(len(whole)))]
    margin = size // 8
    windows, covered = [], 0
    while covered < len(ids):
        first = min(max(covered - margin, 0), len(ids) - size)
        is_last = first + size == len(ids)
        stop = len(ids) if is_last else first + size - margin
        window, shift = opening + ids[first : first + size] + closing, len(opening) - first
        keep = slice(covered + shift if covered else 0, len(window) if is_last else stop + shift)
        windows.append(Window(window, keep))
        covered = stop
    return windows


def sorted_batches(windows: list[Window], max_tokens: int) -> Iterator[list[int]]:
    """Positions in `windows`, longest first, in batches of about `max_tokens` with padding."""
    order = sorted(range(len(windows)), key=lambda index: -len(windows[index].ids))
    first = 0
    while first < len(order):
        count = max(1, max_tokens // len(windows[order[first]].ids))
        yield order[first : first + count]
        first += count
