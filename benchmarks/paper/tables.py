"""The results as Markdown. Shares are percentages, with 95% intervals in brackets."""

from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.harness import print_header, print_row
from benchmarks.paper.data import CORRECT, ERROR
from benchmarks.paper.methods import OURS, Trial
from inference.calibration.outcomes import Outcomes

TOO_FEW = "too few"


def table(title: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    print(f"\n### {title}\n")
    print_header(columns)
    for row in rows:
        print_row(row)


def percent(share: float, decimals: int = 1) -> str:
    return f"{100 * share:.{decimals}f}"


def scores(truth: np.ndarray, guess: np.ndarray) -> list[str]:
    """Precision, recall and F0.5 on errors."""
    figures = precision_recall_fscore_support(truth, guess, beta=0.5, average="binary", zero_division=0)
    return [percent(figure) for figure in figures[:3]]


def covered(outcomes: Outcomes, members: np.ndarray) -> str:
    if not (share := outcomes.tally(members).get("covered")):
        return TOO_FEW
    return f"{percent(share['share'])} ({percent(share['low'])}–{percent(share['high'])})"


def singletons(trials: Sequence[Trial], title: str = "Venn-ADMIT sets and their singletons") -> None:
    def row(trial: Trial) -> list[str]:
        outcomes = trial.methods[OURS]
        alone, is_error = outcomes.size == 1, outcomes.truth == ERROR
        sides = [side == label for side in (outcomes.truth, outcomes.label) for label in (CORRECT, ERROR)]
        return [
            *(trial.model, trial.test, covered(outcomes, is_error), f"{outcomes.size.mean():.2f}"),
            *(percent(alone.mean()), f"{(alone & is_error).sum():,}"),
            *(covered(outcomes, alone & side) for side in sides),
        ]

    columns = ["Model", "Test", "Errors covered", "Set size", "Singletons", "Singletons that are errors"]
    columns += [f"Right, if {side}" for side in ("correct", "an error", "called correct", "called an error")]
    table(title, columns, map(row, trials))


def methods(trials: Sequence[Trial]) -> None:
    columns = [f"{trial.test}: {title}" for trial in trials for title in ("errors covered", "set size")]
    rows = []
    for method in trials[0].methods:
        row = [method]
        for outcomes in (trial.methods[method] for trial in trials):
            row += [covered(outcomes, outcomes.truth == ERROR), f"{outcomes.size.mean():.2f}"]
        rows.append(row)
    table(f"Methods compared: {trials[0].model.lower()}", ["Method", *columns], rows)


def strata(trial: Trial) -> None:
    def cell(tally: dict) -> str:
        return (
            f"{percent(tally['covered']['share'])} / {tally['size']:.2f}" if "covered" in tally else TOO_FEW
        )

    columns = []
    for method, outcomes in trial.methods.items():
        groups = {"All words": np.ones_like(outcomes.right), **trial.groups(method)}
        columns.append({name: cell(outcomes.tally(members)) for name, members in groups.items()})
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    table(f"{trial.model}, on {trial.test}", ["Coverage / set size", *trial.methods], rows)
