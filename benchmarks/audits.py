"""Simulated audits from both sides: datasets that just break the promise, and ones well within it.

python -m benchmarks.audits --audits 1000
"""

from argparse import ArgumentParser
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.harness import print_header, print_row
from labeling.core import betting
from labeling.core.betting import Verdict
from labeling.core.claims import RECALL, SPANS, WORDS, Test, claims_for, compare, tally

ALPHA = DELTA = 0.05
SENTENCES = 30_000
BACKGROUND = 0
JUDGED_EVERY = 20  # answers
LATE_BY = 80  # answers


@dataclass(frozen=True)
class Scenario:
    errors: float  # as a share of what the promise allows
    documents: bool = False
    clustered: bool = False  # a faulty sentence has every span wrong
    exact_spans: bool = False
    skip_rate: float = 0.0  # of faulty sentences only, which is the worst case
    late: bool = False  # faulty sentences are answered late
    attempts: int = 1
    believed: float = 0.6  # the errors that the model expects, which set the bets


SCENARIOS = {
    "Words": Scenario(0),
    "Documents": Scenario(0, documents=True),
    "Clustered errors": Scenario(0, clustered=True),
    "Exact spans": Scenario(0, exact_spans=True),
    "Faulty sentences skipped (2%) and late": Scenario(0, clustered=True, skip_rate=0.02, late=True),
    "Five attempts": Scenario(0, clustered=True, attempts=5),
    "Overconfident model": Scenario(0, clustered=True, believed=0.02),
    "Documents, overconfident, late, five attempts": Scenario(0, True, late=True, attempts=5, believed=0.02),
}


@dataclass(frozen=True)
class Dataset:
    sizes: np.ndarray
    tests: list[Test]
    values: np.ndarray  # [sentences, tests]
    is_faulty: np.ndarray
    errors: float  # of the worst test, as a share of what is allowed


@cache
def make_dataset(scenario: Scenario) -> Dataset:
    """Spans of one or two words, of which the model confuses just enough to reach the scenario's error."""
    rng = np.random.default_rng(0)
    background = None if scenario.documents else BACKGROUND
    pieces = [[2]] if scenario.documents else [[BACKGROUND], [BACKGROUND], [2], [2, 3]]
    truth = [
        [code for piece in rng.integers(len(pieces), size=length) for code in pieces[piece]]
        for length in (np.ones(SENTENCES, int) if scenario.documents else rng.integers(3, 12, SENTENCES))
    ]
    predicted = [list(codes) for codes in truth]
    budget = scenario.errors * ALPHA * tally(truth, background, WORDS).total()
    for codes in predicted:
        marked = [index for index, code in enumerate(codes) if code != background]
        if marked and not scenario.clustered:
            marked = marked[: 2 if codes[marked[0] : marked[0] + 2] == [2, 3] else 1]
        if budget > 0:
            for index in marked:
                codes[index] += 2
            budget -= len(marked)
    sizes = np.array([len(codes) for codes in truth])
    tests, columns, shares = [], [], []
    for claim in claims_for(background, [WORDS, SPANS] if scenario.exact_spans else [WORDS], []):
        counts = np.array(
            [compare(*pair, background, claim) for pair in zip(predicted, truth, strict=True)]
        ).T
        marks, errors = tally(predicted, background, claim.unit).total(), counts[int(claim.measure == RECALL)]
        allowed = np.array(ALPHA * marks / sizes.sum())
        bet, _ = betting.best_bet(
            scenario.believed * allowed, allowed, (errors**2 / sizes).sum() / errors.sum()
        )
        tests.append(Test(claim, int(sizes.sum()), 0, marks, betting.bets_around(float(bet))))
        columns.append(tests[-1].value(counts, sizes, ALPHA))
        shares.append(errors.sum() / (ALPHA * marks))
    is_faulty = np.array([guess != true for guess, true in zip(predicted, truth, strict=True)])
    return Dataset(sizes, tests, np.array(columns).T, is_faulty, max(shares))


def audit(scenario: Scenario, seed: int, replace_skipped: bool = False) -> tuple[bool, int]:
    """Whether any attempt passed, and the answers given. Audited sentences are never credited as mended.

    `replace_skipped` is the mistake that the product avoids, kept to show that this can detect one.
    """
    data, rng, answers = make_dataset(scenario), np.random.default_rng(seed), 0
    for attempt in range(1, scenario.attempts + 1):
        drawn = betting.draw(f"{seed}:{attempt}", data.sizes)
        skipped = data.is_faulty[drawn] & (rng.random(len(drawn)) < scenario.skip_rate)
        if replace_skipped:
            drawn, skipped = drawn[~skipped], skipped[~skipped]
        values = np.where(skipped[:, None], betting.SKIPPED, data.values[drawn]).tolist()
        arrival = np.argsort(np.arange(len(drawn)) + LATE_BY * scenario.late * data.is_faulty[drawn])
        answered: dict[int, list[float]] = {}
        for batch in np.array_split(arrival, len(arrival) // JUDGED_EVERY):
            answered.update((number, values[number]) for number in batch.tolist())
            answers += len(batch)
            run = betting.unbroken_run(answered, len(data.tests))
            verdict = betting.judge(data.tests, run, ALPHA, betting.threshold(attempt, DELTA), len(run))
            if verdict == Verdict.PASSED:
                return True, answers
            if verdict == Verdict.FAILED:
                break
    return False, answers


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument(
        "--audits", type=int, default=1000, help="for each scenario that breaks the promise"
    )
    count = arguments.parse_args().audits
    print_header(["Scenario", "Errors", "Wrongly certified", "Errors", "Passed within 1,000", "Median draws"])
    for name, scenario in SCENARIOS.items():
        bad, good = replace(scenario, errors=1.01), replace(scenario, errors=0.6)
        certified = sum(audit(bad, seed)[0] for seed in range(count))
        results = [audit(good, seed) for seed in range(count // 5)]
        quick = np.mean([passed and draws <= 1000 for passed, draws in results])
        bad_cells = [f"{make_dataset(bad).errors:.0%}", f"{certified} of {count:,}"]
        median = f"{np.median([draws for _, draws in results]):,.0f}"
        print_row([name, *bad_cells, f"{make_dataset(good).errors:.0%}", f"{quick:.0%}", median])


if __name__ == "__main__":
    main()
