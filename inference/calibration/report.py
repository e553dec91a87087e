"""A stored comparison of calibration methods, arranged for the Confidence page."""

from typing import Any

from corpus.charts import line_chart, share
from inference.calibration.core.names import METHOD_NAMES
from inference.pages import reliability_chart, reliability_curve


def method_rows(comparison: dict[str, Any], in_use: str | None) -> list[dict[str, Any]]:
    rows = []
    for name, described in METHOD_NAMES.items():
        figures = comparison["methods"].get(name)
        flags = {"is_best": name == comparison["best"], "is_used": name == in_use}
        chart = figures and _reliability_chart(described.title, figures)
        rows.append({"name": name, "figures": figures, "chart": chart} | flags | described._asdict())
    return sorted(rows, key=lambda row: row["figures"] is None)


def risk_chart(comparison: dict[str, Any], in_use: str | None) -> dict[str, Any]:
    shown = [name for name in dict.fromkeys([in_use, "softmax"]) if name in comparison["methods"]]
    series = {
        METHOD_NAMES[name].title: comparison["methods"][name]["risk_coverage"] for name in shown if name
    }
    # A method that keeps the scores' order has the same curve, and one line would hide the other.
    curves = list(series.values())
    series = {
        name: curve for index, (name, curve) in enumerate(series.items()) if curve not in curves[:index]
    }
    title = "The share of answers that are wrong, by the share of guesses answered"
    return line_chart(title, "share answered, surest first", series, share, lambda risk: f"{risk:.1%}")


def _reliability_chart(title: str, figures: dict[str, Any]) -> dict[str, Any]:
    curve = reliability_curve(figures["reliability"])
    return reliability_chart({"How often it was right": curve}, f"the model with the method “{title}”")
