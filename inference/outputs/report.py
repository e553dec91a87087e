"""The stored summary of a model of outputs, arranged for the Model page."""

from typing import Any

import numpy as np

from corpus.charts import bar_chart
from inference.core.outcomes import estimate
from inference.models import Model
from inference.pages import reliability_chart, reliability_curve

FEWEST_FOR_A_SHARE = 10
SCORES = {"calibrated": "After calibration", "softmax": "The model's own score"}


def outputs_report(model: Model) -> dict[str, Any] | None:
    if not (report := model.summary.get("outputs")):
        return None
    rows, scores = report["rows"], {title: report[name] for name, title in SCORES.items()}
    curves = {title: reliability_curve(judged["reliability"]) for title, judged in scores.items()}
    return report | {
        "scores": scores,
        "in_beams": _estimate(report["listed"], rows),
        "reliability_chart": reliability_chart(curves),
        "histograms": [_histogram(title, judged["histogram"]) for title, judged in scores.items()],
        "above": [
            cut | {"kept": cut["kept"] / rows, "right": _estimate(cut["right"], cut["kept"])}
            for cut in report["calibrated"]["above"]
        ],
    }


def _estimate(hits: int, rows: int) -> dict[str, float] | None:
    return estimate(np.arange(rows) < hits) if rows >= FEWEST_FOR_A_SHARE else None


def _histogram(title: str, counts: list[int]) -> dict[str, Any]:
    bars = [(f"{100 * index // len(counts)}%+", count) for index, count in enumerate(counts)]
    return bar_chart(f"Outputs by confidence: {title.lower()}", title.lower(), bars)
