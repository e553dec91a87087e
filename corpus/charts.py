"""Geometry for the small charts in templates/corpus/chart.html."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

WIDTH, HEIGHT = 480, 220
LEFT, RIGHT, TOP, BOTTOM = 52, 466, 12, 176
BAR_SHARE = 0.8

Points = Sequence[tuple[float, float]]


def count(value: float) -> str:
    return f"{value:,.0f}"


def share(value: float) -> str:
    return f"{value:.0%}"


def ticks(highest: float, whole: bool, lowest: float = 0) -> list[float]:
    """About four round steps, one of them at zero."""
    highest, lowest = max(highest, 0), min(lowest, 0)
    rough = max((highest - lowest) / 4, 1 if whole else 1e-3)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(lowest / step + 1e-9)
    return [step * index for index in range(first, max(first + 1, math.ceil(highest / step - 1e-9)) + 1)]


def line_chart(
    title: str,
    x_title: str,
    series: Mapping[str, Points],
    x_text: Callable[[float], str] = count,
    y_text: Callable[[float], str] = count,
    marked: bool = False,
) -> dict[str, Any]:
    """`marked` puts a dot on every point of the first series."""
    everything = [point for points in series.values() for point in points]
    xs = ticks(max((x for x, _ in everything), default=1), x_text is count)
    heights = [y for _, y in everything]
    ys = ticks(max(heights, default=1), y_text is count, min(heights, default=0))
    lines = [
        {
            "name": name,
            "points": [(_scale(x, xs, LEFT, RIGHT), _scale(y, ys, BOTTOM, TOP)) for x, y in points],
        }
        for name, points in series.items()
    ]
    x_ticks = [(_scale(x, xs, LEFT, RIGHT), x_text(x)) for x in xs]
    return _frame(title, x_title, x_ticks, ys, y_text) | {"lines": lines, "marked": marked}


def bar_chart(
    title: str, x_title: str, bars: Sequence[tuple[str, float]], y_text: Callable[[float], str] = count
) -> dict[str, Any]:
    ys = ticks(max((value for _, value in bars), default=1), y_text is count)
    slot = (RIGHT - LEFT) / max(len(bars), 1)
    shapes = []
    for index, (name, value) in enumerate(bars):
        top = _scale(value, ys, BOTTOM, TOP)
        x = round(LEFT + slot * (index + (1 - BAR_SHARE) / 2), 1)
        size = {"width": round(slot * BAR_SHARE, 1), "height": round(BOTTOM - top, 1)}
        shapes.append({"x": x, "y": top, "title": f"{name}: {y_text(value)}", **size})
    x_ticks = [(round(LEFT + slot * (index + 0.5), 1), name) for index, (name, _) in enumerate(bars)]
    return _frame(title, x_title, x_ticks[:: math.ceil(len(bars) / 6) or 1], ys, y_text) | {"bars": shapes}


def _scale(value: float, axis: list[float], start: float, end: float) -> float:
    return round(start + (end - start) * (value - axis[0]) / (axis[-1] - axis[0]), 1)


def _frame(
    title: str,
    x_title: str,
    x_ticks: list[tuple[float, str]],
    ys: list[float],
    y_text: Callable[[float], str],
) -> dict[str, Any]:
    y_ticks = [(_scale(y, ys, BOTTOM, TOP), y_text(y)) for y in ys]
    box: dict[str, float] = {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT, "bottom": BOTTOM}
    box["zero"] = _scale(0, ys, BOTTOM, TOP)
    return {"title": title, "x_title": x_title, "x_ticks": x_ticks, "y_ticks": y_ticks, **box}
