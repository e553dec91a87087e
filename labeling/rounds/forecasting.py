"""The work left in a project, from its model's scores and its calibration sample."""

import numpy as np
from django.db.models import QuerySet

from corpus.models import Sentence
from corpus.schemes import scheme_of
from inference.core.shortlist import has_turn
from inference.examples import is_trusted
from inference.models import Model
from inference.scores import Scores, has_own_scores
from labeling.audits.freezing import acceptable, human_tallies
from labeling.core.betting import threshold
from labeling.core.claims import SPANS, WORDS, Claim, claims_for
from labeling.core.projection import Guesses, Outlook, Projector
from labeling.models import Audit, Promise

LEVELS = (0.8, 0.9, 0.95, 0.97, 0.98, 0.99)
# With fewer calibration sentences than this, no estimate is shown.
INFORMED = 50
# Each failed audit shows that the projection was too hopeful.
CAUTION_PER_FAILURE = 1.3


def ids_of(sentences: QuerySet[Sentence]) -> np.ndarray:
    """Streamed, so that a million ids take 8 MB."""
    return np.fromiter(sentences.values_list("pk", flat=True).iterator(chunk_size=20_000), dtype=np.int64)


def guesses_of(scores: Scores) -> Guesses:
    return Guesses(
        scores.starts, scores.code, scores.probability, scores.background, scores.margin, scores.depth
    )


class Forecast:
    """After a quick refit, older scores would overstate the work, so it is projected from a fresh sample."""

    def __init__(self, model: Model, scores: Scores) -> None:
        project = model.project
        self.project, self.scores = project, scores
        self.promise, self.scheme = Promise.of(project), scheme_of(project)
        candidates = acceptable(project)
        self.pool = scores.take(ids_of(candidates))
        self.guesses = guesses_of(self.pool)
        self.skipped = np.isin(self.pool.ids, ids_of(candidates.filter(skips__isnull=False)))
        self.is_old = ~has_own_scores(model, self.pool.ids)
        self.order = np.lexsort((-self.guesses.risk, self.is_old, self.skipped))
        self.sample = np.flatnonzero(has_turn(self.pool.ids, model.carried_rounds) | ~self.is_old.any())
        projected, order = self.guesses, self.order
        if 0 < len(self.sample) < len(self.order):
            repeated = np.resize(self.sample, len(self.order))
            projected = guesses_of(self.pool.at(repeated))
            order = np.lexsort((-projected.risk, self.skipped[repeated]))
        held_out = project.sentences.filter(held_out=True).exclude(origin="")
        rows = held_out.values_list("id", "labels", "origin", "sources", named=True)
        truth = {row.id: row.labels for row in rows if is_trusted(row)}
        self.calibration = scores.take(list(truth))
        self.is_informed = len(self.calibration.ids) >= INFORMED
        self.projector = Projector(
            projected,
            order,
            guesses_of(self.calibration),
            [truth[pk] for pk in self.calibration.ids.tolist()],
            human_tallies(project, self.promise.trust_imports),
            self.scheme.background_code,
        )
        self.needed = threshold(project.audits.count() + 1, self.promise.delta)
        self.caution = CAUTION_PER_FAILURE ** project.audits.filter(state=Audit.State.FAILED).count()
        self.claims = self._claims(self.promise.alpha)
        self.outlook = self._outlook(self.promise.alpha, self.claims)

    def fair_scores(self, ids: np.ndarray) -> Scores:
        """The newest model's scores for these sentences of the pool, or for a fair sample of them."""
        has_old = np.isin(self.pool.ids[self.is_old], ids).any()
        return self.pool.take(np.intersect1d(ids, self.pool.ids[self.sample]) if has_old else ids)

    def work_by_level(self, undecided: int) -> list[tuple[float, int]]:
        outlooks = {round(self.promise.level, 4): self.outlook}
        for level in set(LEVELS) - set(outlooks):
            outlooks[level] = self._outlook(1 - level, self._claims(1 - level))
        return [(level, min(undecided, outlooks[level].work)) for level in sorted(outlooks)]

    def _claims(self, alpha: float) -> list[Claim]:
        units = [WORDS, SPANS] if self.promise.exact_spans and self.project.spans else [WORDS]
        labels = {label.number for label in self.scheme.labels if not label.is_background}
        tested = labels & {
            *self.promise.labels,
            *self.projector.affordable_labels(units[-1], alpha, self.needed),
        }
        # A lone label's tests would repeat the pooled ones.
        return claims_for(self.scheme.background_code, units, sorted(tested) if len(labels) > 1 else [])

    def _outlook(self, alpha: float, claims: list[Claim]) -> Outlook:
        if not len(self.order):
            return Outlook(0, 0, ())
        return self.projector.outlook(claims, alpha, self.needed, self.caution)
