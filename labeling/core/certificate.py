"""What a certificate's draws show. Issuing one and checking one both use this, on the file's own JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from labeling.core import betting
from labeling.core.claims import ACCURACY, PRECISION, RECALL, Claim, Test, compare

FORMAT = "leadline-certificate/1"


class Evidence:
    """The `audit` part of a certificate."""

    def __init__(self, audit: dict[str, Any]) -> None:
        self.audit = audit
        self.alpha, self.draws = audit["alpha"], audit["draws"]
        self.needed = betting.threshold(audit["attempt"], audit["delta"])
        self.words = sum(audit["sentence_sizes"])
        self.sizes = np.array([len(draw["truth"] or ()) for draw in self.draws], dtype=int)
        claims = [Claim(test["measure"], test["unit"], test["label"]) for test in audit["tests"]]
        self.tests = [
            Test(claim, self.words, *self.marks(claim), tuple(test["bets"]))
            for claim, test in zip(claims, audit["tests"], strict=True)
        ]

    def marks(self, claim: Claim) -> tuple[int, int]:
        """H and A."""
        rows = [
            row
            for row in self.audit["marks"]
            if row["unit"] == claim.unit and claim.label in (None, row["label"])
        ]
        return sum(row["human"] for row in rows), sum(row["accepted"] for row in rows)

    def counts(self, claim: Claim) -> np.ndarray:
        background = self.audit["background"]
        each = [
            compare(draw["predicted"], draw["truth"] or draw["predicted"], background, claim)
            for draw in self.draws
        ]
        return np.array(each, dtype=float).reshape(-1, 3).T

    def passes(self, test: Test) -> bool:
        answered = test.value(self.counts(test.claim), np.maximum(self.sizes, 1), self.alpha)
        values = np.where(self.sizes > 0, answered, betting.SKIPPED)
        return betting.evidence(test, values, self.alpha, self.needed) >= 1

    def bound(self, test: Test) -> float:
        return betting.lower_bound(test, self.counts(test.claim), self.sizes, self.alpha, self.needed)

    def estimates(self, claim: Claim) -> tuple[float | None, float | None]:
        """For the whole dataset and for the model's labels alone; None when the draws met no such mark."""
        answered = self.sizes > 0
        counts = self.counts(claim)[:, answered]
        if not counts.any():
            return None, None
        wrong, missed, right = self.words * (counts / self.sizes[answered]).mean(axis=1)
        human, accepted = self.marks(claim)
        errors, marks = (missed, missed + right) if claim.measure == RECALL else (wrong, accepted)
        if not marks:
            return None, None
        return max(0.0, 1 - errors / (human + marks)), max(0.0, 1 - errors / marks)

    def results(self) -> Iterator[dict[str, Any]]:
        """Every measure at every level: a bound where it was tested, and an estimate always."""
        bounds = {test.claim: self.bound(test) for test in self.tests}
        pooled = (ACCURACY,) if self.audit["background"] is None else (PRECISION, RECALL)
        units = list(dict.fromkeys(row["unit"] for row in self.audit["marks"]))
        claims = [Claim(measure, unit) for unit in units for measure in pooled]
        finest = self.tests[-1].claim.unit
        labels = [row["label"] for row in self.audit["marks"] if row["unit"] == finest]
        if len(labels) > 1:
            claims += [Claim(measure, finest, label) for label in labels for measure in (PRECISION, RECALL)]
        for claim in dict.fromkeys([*claims, *bounds]):
            estimate, model_alone = self.estimates(claim)
            figures = {"at_least": bounds.get(claim), "estimate": estimate, "model_alone": model_alone}
            yield claim._asdict() | {
                name: value and round(float(value), 4) for name, value in figures.items()
            }

    def faults(self) -> Iterator[str]:
        """Reasons not to believe the audit."""
        sizes = self.audit["sentence_sizes"]
        positions = betting.draw(self.audit["seed"], sizes, len(self.draws)).tolist()
        if positions != [draw["position"] for draw in self.draws]:
            yield "The draws are not the ones that the seed gives."
        elif any(len(draw["predicted"]) != sizes[draw["position"]] for draw in self.draws):
            yield "A drawn sentence does not have its frozen length."
        pooled = {ACCURACY} if self.audit["background"] is None else {PRECISION, RECALL}
        if not pooled <= {test.claim.measure for test in self.tests if test.claim.label is None}:
            yield "A test of the pooled labels is missing."
        for test in self.tests:
            if not all(0 < bet < 1 for bet in test.bets):
                yield f"The bets of the {test.claim.measure} test are not between 0 and 1."
            elif not self.passes(test):
                yield f"The draws do not pass the {test.claim.measure} test on {test.claim.unit}."
