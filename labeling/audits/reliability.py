"""What repeated answers show about a project's people: whether they differ, slip, or keep wrong guesses."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from django.db.models import Q

from corpus.codes import Codes
from corpus.models import Evidence, Project
from corpus.tasks import Scheme
from labeling.models import CHECKS, Purpose

MOST_ANSWERS = 30_000
FEWEST_PAIRS = 10
# Until this many answers have been repeated, a check that differs from its label is repeated too.
PAIRS_TO_TRUST = 12
# A person's own record starts from the team's, which weighs as much as this many of their mistakes.
PRIOR_MISTAKES = 3
# From this share of wrong guesses kept, showing guesses costs more in checks than it saves.
KEEPS_TOO_MANY = 0.15


class Rate:
    """Mistakes among chances to make one, for the team and for each person."""

    def __init__(self) -> None:
        self.mistakes, self.chances = Counter[int](), Counter[int]()

    def add(self, person: int, mistakes: float, chances: float) -> None:
        self.mistakes[person] += mistakes  # type: ignore[assignment]
        self.chances[person] += chances  # type: ignore[assignment]

    @property
    def of_team(self) -> float:
        return min(self.mistakes.total() / (self.chances.total() + 1), 1)

    def of(self, person: int) -> float:
        if not (team := self.of_team):
            return 0.0
        return min(
            (self.mistakes[person] + PRIOR_MISTAKES) / (self.chances[person] + PRIOR_MISTAKES / team), 0.99
        )


class Reliability:
    def __init__(self, project: Project, scheme: Scheme) -> None:
        self.scheme, self.slips, self.keeps = scheme, Rate(), Rate()
        self.people_differ = False
        self.pairs = self.random_pairs = self._differing = self._marks = 0
        live = project.answers.filter(withdrawn_at=None, batch="", user__isnull=False)
        again = live.filter(Q(purpose__in=CHECKS) | Q(is_vote=True)).order_by("-pk").values("sentence")
        answers = live.filter(sentence__in=again[:MOST_ANSWERS]).exclude(
            purpose__in=[Purpose.GOLD, Purpose.CORRECTION, Purpose.ADJUDICATION]
        )
        fields = (
            "id",
            "sentence_id",
            "user_id",
            "labels",
            "guess",
            "purpose",
            "doubt_kept",
            "is_blind",
            "is_vote",
            "is_redo",
        )
        rows = answers.order_by("sentence", "pk").values_list(*fields, named=True)
        # Two answers can be compared only if both had the same labels to choose from.
        additions = sorted(label.added_after for label in scheme.by_number.values())
        for _, group in groupby(
            rows.iterator(), lambda one: (one.sentence_id, bisect_left(additions, one.id))
        ):
            self._add(self._standing(group))

    def _standing(self, answers: Iterable[Any]) -> list[Any]:
        standing: list[Any] = []
        for answer in answers:
            own = [one for one in standing if one.user_id == answer.user_id]
            if own and (answer.is_redo or answer.is_vote):
                standing.remove(own[-1])
            standing.append(answer._replace(labels=self.scheme.today(answer.labels)))
        return [answer for answer in standing if None not in answer.labels]

    def _add(self, answers: list[Any]) -> None:
        independent = [one for one in answers if one.is_blind or one.is_vote]
        said = [one.labels for one in independent]
        truth = self.scheme.verdict(said) if len(said) > 1 else None
        if len(said) > 1:
            self.pairs += 1
            self.people_differ |= any(codes != said[0] for codes in said)
            if independent[1].is_vote or independent[1].purpose == Purpose.REPEAT:
                self._add_random_pair(*said[:2])
            # A first answer is asked again because it looks wrong, so it would overstate its person's slips.
            for one in independent[0 if independent[0].is_vote else 1 :]:
                wrong = _differences(one.labels, truth) if truth else _differences(*said[:2]) / 2
                self.slips.add(one.user_id, wrong, len(one.labels))
        if said and (led := answers[0]).doubt_kept and not led.is_vote and (truth or said == [led.labels]):
            words = zip(led.labels, self.scheme.today(led.guess), truth or said[0], strict=True)
            kept = sum(
                given != true and (given == guess or len(led.labels) == 1) for given, guess, true in words
            )
            self.keeps.add(led.user_id, kept, led.doubt_kept)

    def _add_random_pair(self, first: list[int], second: list[int]) -> None:
        wrong, missed, right = self.scheme.compare(first, second)
        self.random_pairs += 1
        self._differing += wrong + missed
        self._marks += wrong + missed + 2 * right

    @property
    def needs(self) -> Evidence:
        """What it takes to settle a sentence."""
        return Evidence.CONFIRMED if self.people_differ else Evidence.ONCE

    @property
    def needs_second(self) -> bool:
        """Whether a check that differs from the labels that it tests is asked for again."""
        return self.people_differ or self.pairs < PAIRS_TO_TRUST

    @property
    def disagreement(self) -> float | None:
        """The share of marks on which two answers to a random sentence differ: one minus their F1."""
        return self._differing / max(self._marks, 1) if self.random_pairs >= FEWEST_PAIRS else None

    @property
    def keeps_guesses(self) -> bool:
        return self.keeps.mistakes.total() > 1 and self.keeps.of_team >= KEEPS_TOO_MANY

    def risk_of(self, answer: Any) -> float:
        """The errors to expect in an answer that nobody has confirmed."""
        rate = self.slips.of(answer.user_id)
        odds = rate / (1 - rate) * (len(answer.labels) if answer.surprise is None else answer.surprise)
        return float(odds / (1 + odds) + self.keeps.of(answer.user_id) * answer.doubt_kept)


def _differences(first: Codes, second: Codes) -> int:
    return sum(one != other for one, other in zip(first, second, strict=True))
