"""The rows of a log of episodes, from a table or JSON Lines, under the names that the guard uses."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

from corpus.formats import names
from corpus.formats.dialect import SEPARATORS, TITLE_ROWS, Dialect, find_dialect, is_blank
from corpus.formats.messages import quoted
from corpus.formats.textfile import TextFile

EPISODE = ("episode", "episode_id", "episode_no", "episode_number", "run", "run_id", "trial", "rollout")
STEP = ("step", "steps", "t", "timestep", "time_step", "step_no", "step_number")
RISK = ("risk", "risks", "risk_score", "danger", "hazard", "uncertainty")
SAFETY = ("confidence", "confidences", "safety", "safety_score")
SCORE = ("score", "scores", *RISK, *SAFETY)
UNSAFE = ("unsafe", "is_unsafe", "failed", "failure", "fail", "crash", "crashed", "collision", "collided")
SAFE = ("safe", "is_safe", "success", "succeeded", "successful", "ok")
OUTCOME = (*UNSAFE, *SAFE, "outcome", "result", "status", "label")

Row = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class EpisodeOptions:
    """The user's corrections. Blank means "recognise it"."""

    episode_column: str = ""
    score_column: str = ""
    outcome_column: str = ""
    unsafe_value: str = ""
    higher_is: str = ""  # "riskier" or "safer"
    encoding: str = ""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "EpisodeOptions":
        return cls(**{field.name: given.get(field.name) or "" for field in fields(cls)})

    def find(self, columns: Iterable[str]) -> dict[str, str]:
        """The file's name for each part that it has."""
        columns = list(columns)
        wanted = {
            "episode": (self.episode_column, EPISODE),
            "step": ("", STEP),
            "score": (self.score_column, SCORE),
            "outcome": (self.outcome_column, OUTCOME),
        }
        found = {
            part: names.find(columns, [names.plain(given)] if given else usual)
            for part, (given, usual) in wanted.items()
        }
        return {part: column for part, column in found.items() if column is not None}


def read_rows(file: TextFile, options: EpisodeOptions) -> Iterator[Row]:
    """Each row's `episode`, `step`, `score` and `outcome`, each as (the column's name, its value)."""
    first = next((line.strip() for line in file.head if line.strip()), None)
    if first is None:
        raise file.refusal(None, "it is empty")
    if first.startswith("[") and first[1:].lstrip()[:1] in ("{", ""):
        raise file.refusal(None, "it is one JSON list; save it as JSON Lines, with one object a line")
    is_json = any(line.lstrip().startswith('{"') for line in file.head[:TITLE_ROWS]) or first.startswith("{")
    return _json_rows(file, options) if is_json else _table_rows(file, options)


def _json_rows(file: TextFile, options: EpisodeOptions) -> Iterator[Row]:
    for line, text in file.lines():
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise file.refusal(line, "this is not a whole JSON object; JSON Lines has one on each line")
        parts = _parts(row, options)
        nested = row.get(names.find(row, ["steps"]) or "")
        if "score" not in parts and isinstance(nested, list):
            parts.pop("step", None)
            parts["episode"] = ("", f"on line {line}")
            for step in nested:
                inner = _parts(step, options) if isinstance(step, dict) else {"score": ("steps", step)}
                yield line, parts | inner
        else:
            yield line, parts


def _parts(row: dict[str, Any], options: EpisodeOptions) -> dict[str, Any]:
    return {part: (column, row[column]) for part, column in options.find(row).items()}


def _table_rows(file: TextFile, options: EpisodeOptions) -> Iterator[Row]:
    dialect, header_line, header = _header(file, options)
    places = {part: (column, header.index(column)) for part, column in options.find(header).items()}
    for line, cells in dialect.rows(file):
        if line <= header_line or is_blank(cells) or cells == header:
            continue
        if not is_blank(cells[len(header) :]):
            raise file.refusal(line, "it has more cells than the header; quote any that hold the separator")
        cells += [""] * (len(header) - len(cells))
        yield line, {part: (column, cells[index].strip()) for part, (column, index) in places.items()}


def _header(file: TextFile, options: EpisodeOptions) -> tuple[Dialect, int, list[str]]:
    """The first row that names a score and an outcome. Decimal commas can mislead the usual separator."""
    for dialect in (find_dialect(file), *map(Dialect, SEPARATORS)):
        for line, cells in islice((row for row in dialect.head(file) if not is_blank(row[1])), TITLE_ROWS):
            if {"score", "outcome"} <= options.find(cells).keys():
                return dialect, line, cells
    score, outcome = quoted(options.score_column or "score"), quoted(options.outcome_column or "outcome")
    raise file.refusal(None, f"no header row has the columns {score} and {outcome}; name the ones to use")
