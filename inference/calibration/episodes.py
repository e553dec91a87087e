"""Logged episodes: a row for each step, or a row for each episode with a list of its scores."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from corpus.formats import names
from corpus.formats.messages import quoted
from corpus.formats.textfile import TextFile
from inference.calibration.episode_rows import RISK, SAFE, SAFETY, UNSAFE, EpisodeOptions, read_rows

MOST_STEPS = 2_000_000
MISSING = ("", "na", "n/a", "nan", "null")
TRUTH = dict.fromkeys(("1", "1.0", "true", "yes", "y", "t"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n", "f"), False
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Step(NamedTuple):
    line: int
    number: float | None
    score: float | None
    unsafe: bool | None


@dataclass(frozen=True)
class Episodes:
    """Each episode's extreme scores up to its first unsafe step, after which a switch would be too late."""

    highest: np.ndarray
    lowest: np.ndarray
    unsafe: np.ndarray
    higher_is: str  # blank if neither the user nor the column's name says


def read_episodes(file: TextFile, options: EpisodeOptions) -> Episodes:
    reader = _Reader(file, options)
    for line, parts in read_rows(file, options):
        reader.add(line, parts)
    return reader.finish()


class _Reader:
    def __init__(self, file: TextFile, options: EpisodeOptions) -> None:
        self.file, self.options = file, options
        self.steps: defaultdict[str, list[Step]] = defaultdict(list)
        self.episode = self.score_column = ""
        self.count, self.has_decimal_commas = 0, False
        self.doubtful: tuple[int, str] | None = None

    def add(self, line: int, parts: dict[str, Any]) -> None:
        self.score_column, given = parts.get("score", (self.score_column, None))
        unsafe = self._unsafe(line, *parts["outcome"]) if "outcome" in parts else None
        if isinstance(given, str) and given.startswith("[") and given.endswith("]"):
            given = re.split(r"[,;\s]+", given[1:-1].strip())
        if isinstance(given, list):
            self.episode, number, scores = f"on line {line}", None, given
        else:
            # Spreadsheets often name an episode only on its first row.
            named = parts.get("episode", ("", None))[1]
            self.episode = self.episode if named in (None, "") else quoted_name(named)
            if "episode" not in parts or not self.episode:
                raise self.file.refusal(line, "nothing says which episode this step is of; name that column")
            number, scores = self._number(line, parts.get("step", ("", None))[1], "step"), [given]
        self.count += len(scores)
        if self.count > MOST_STEPS:
            raise self.file.refusal(line, f"the limit is {MOST_STEPS:,} steps a file")
        for score in scores or [None]:
            self.steps[self.episode].append(Step(line, number, self._number(line, score, "score"), unsafe))

    def finish(self) -> Episodes:
        if not self.steps:
            raise self.file.refusal(None, "it holds no episodes")
        if self.doubtful and not self.has_decimal_commas:
            line, text = self.doubtful
            raise self.file.refusal(
                line, f"{quoted(text)} may mean thousands or decimals; write it with no comma"
            )
        highest, lowest, unsafe = np.array([self._summary(*episode) for episode in self.steps.items()]).T
        column = names.plain(self.score_column)
        named = "riskier" if column in RISK else "safer" if column in SAFETY else ""
        return Episodes(highest, lowest, unsafe.astype(bool), self.options.higher_is or named)

    def _summary(self, name: str, steps: list[Step]) -> tuple[float, float, bool]:
        numbers = {step.number for step in steps}
        if None not in numbers:
            if len(numbers) < len(steps):
                cause = f"episode {name[:60]} has a step number twice; give each episode a name of its own"
                raise self.file.refusal(steps[-1].line, cause)
            steps = sorted(steps, key=lambda step: step.number or 0)
        outcomes = [step.unsafe for step in steps]
        # Safe steps beside unsafe ones tell when it went wrong. A lone outcome is the whole episode's.
        end = outcomes.index(True) + 1 if True in outcomes and False in outcomes else len(steps)
        scores = [step.score for step in steps[:end] if step.score is not None]
        if not scores or set(outcomes) == {None}:
            raise self.file.refusal(
                steps[0].line, f"episode {name[:60]} has no {'outcome' if scores else 'score'}"
            )
        return max(scores), min(scores), True in outcomes

    def _number(self, line: int, value: Any, what: str) -> float | None:
        text = "" if value is None else str(value).strip().replace("−", "-")
        if text.casefold() in MISSING:
            return None
        if _THOUSANDS_OR_DECIMALS.fullmatch(text):
            self.doubtful = self.doubtful or (line, text)
        elif "," in text:
            self.has_decimal_commas = True
        try:
            number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.file.refusal(line, f"the {what} {quoted(text)} is not a plain number")
        return number

    def _unsafe(self, line: int, column: str, value: Any) -> bool | None:
        text, column = "" if value is None else str(value).strip().casefold(), names.plain(column)
        if text in MISSING:
            return None
        if chosen := self.options.unsafe_value.strip().casefold():
            return text == chosen or (chosen in TRUTH and TRUTH.get(text) == TRUTH[chosen])
        if text in UNSAFE + SAFE:
            return text in UNSAFE
        if text in TRUTH and column in UNSAFE + SAFE:
            return TRUTH[text] == (column in UNSAFE)
        raise self.file.refusal(
            line, f"the outcome {quoted(value)} may mean safe or unsafe; say which value means unsafe"
        )


def quoted_name(name: object) -> str:
    """Whole, so that long names stay apart, and on one line."""
    return repr(str(name).strip())
