"""Deciding the next round: more support, review, an audit, or nothing. Only workers import this."""

from itertools import chain, zip_longest

import numpy as np

from corpus.models import Project, Sentence
from inference.core.data import K
from inference.fitting import complete_scores
from inference.repairing import damaged
from inference.scores import Scores, scores_of
from jobs.progress import Progress, silent
from labeling.audits.freezing import at_stake, freeze, only_people_can_finish
from labeling.core.batches import (
    EXACT_DEPTH,
    FIRST_ROUND,
    STRATEGIES,
    round_size,
    rounds_stopped_paying,
    varied,
)
from labeling.locking import locked
from labeling.models import Phase, Purpose, Round, Ticket, is_auditing, undecided
from labeling.queue.leasing import PROMISED, replace_tickets, tickets_for
from labeling.rounds import sampling
from labeling.rounds.exact_depth import waiting_queries
from labeling.rounds.forecasting import Forecast, ids_of
from labeling.wording import AUDITING, FULL_DEPTH, LABEL_THE_REST, NO_MODEL, SHALLOW, STOPPED_PAYING

# The queue holds more than the round, so that people can go on while the next refit runs.
RESERVE = 200
# Rechecks beyond this many are queued by later rounds.
RECHECKS_AT_ONCE = 1000
# While no audit is in sight nearly everything will be labelled anyway, so refits can be rarer.
HARD_TASK_GROWTH = 0.25
# A forecast from a sample is rough, so everything is scored once it shows this little review.
NEARLY_DONE_ROUNDS = 2


class Planner:
    def __init__(self, plan: Round, progress: Progress = silent) -> None:
        self.plan, self.project, self.progress = plan, plan.project, progress
        self.scores = scores_of(plan.model)
        self.undecided = undecided(self.project).count()
        waiting = self.project.sentences.filter(needs_person=True)
        rechecks = waiting.exclude(ticket__slot__gt=0).order_by("pk")
        self.is_waiting = waiting.exists()
        self.rechecks = tickets_for(rechecks.values_list("pk", flat=True)[:RECHECKS_AT_ONCE], Purpose.RECHECK)

    def publish(self) -> None:
        plan, project = self.plan, self.project
        plan.size = round_size(plan.labelled, project.sentences.count())
        forecast, tickets = None, self.rechecks
        is_finishing = only_people_can_finish(project)
        if is_finishing or not self.undecided:
            waiting = Phase.FINISHING if is_finishing else Phase.REVIEW
            plan.phase = waiting if self.undecided or self.is_waiting else Phase.DONE
            plan.size = min(plan.size, len(self.rechecks) or plan.size)
        elif self.scores is None:
            plan.reason, plan.size = NO_MODEL, FIRST_ROUND // 2
        else:
            forecast = self._forecast(self.scores)
            tickets = tickets + self._choose(forecast)
        with locked(project):
            # If labels or documents changed meanwhile, this plan is stale and another will be made.
            if (
                is_auditing(project)
                or not Project.objects.filter(pk=project.pk, revision=plan.revision).exists()
            ):
                return
            if plan.phase == Phase.AUDIT and forecast and plan.model and self.scores:
                freeze(project, plan.model, self.scores, forecast.claims, forecast.outlook.bets)
            else:
                answered = project.answers.filter(pk__gt=plan.last_answer_id).values_list(
                    "sentence_id", flat=True
                )
                meanwhile = set(answered)
                replace_tickets(
                    project, [ticket for ticket in tickets if ticket.sentence_id not in meanwhile]
                )
            plan.save()

    def _forecast(self, scores: Scores) -> Forecast:
        """An audit, and the last rounds before it, rest on the newest model's scores for everything."""
        model = self.plan.model
        assert model is not None
        forecast = Forecast(model, scores)
        if model.carried_rounds and forecast.outlook.review <= NEARLY_DONE_ROUNDS * self.plan.size:
            complete_scores(model, self.progress)
            self.scores = scores_of(model)
            if self.scores is None:
                raise damaged(model)
            return Forecast(model, self.scores)
        return forecast

    def _choose(self, forecast: Forecast) -> list[Ticket]:
        plan, project, outlook = self.plan, self.project, forecast.outlook
        plan.drifted_files = sampling.mend_drift(project, forecast)
        plan.disagreement = sampling.disagreement(project)
        plan.depths = np.bincount(forecast.pool.depth, minlength=K + 1).tolist()
        calibration = sampling.calibration_left(project)
        plan.calibration_left = len(calibration)
        # What only people may decide is no reason for an audit, least of all for a second one.
        affordable = outlook.work < at_stake(project).count() and outlook.draws > 0
        if forecast.is_informed or not calibration:
            review = outlook.review + project.tickets.filter(PROMISED, sentence__origin="").count()
            plan.review, plan.draws = (review, outlook.draws) if affordable else (self.undecided, 0)
            plan.work_by_level = forecast.work_by_level(self.undecided)
        self.priority = self._support_priority(forecast)
        plan.phase, plan.reason = self._phase(forecast, affordable)
        if plan.phase == Phase.AUDIT:
            return []
        if not affordable and forecast.is_informed and not calibration:
            plan.size = max(plan.size, round(HARD_TASK_GROWTH * plan.labelled))
        if affordable and not calibration:
            plan.size = min(plan.size, max(outlook.review + len(self.rechecks), 2 * FIRST_ROUND))
        purpose = Purpose.SUPPORT if plan.phase == Phase.SUPPORT else Purpose.REVIEW
        chosen = tickets_for(self._ranked(forecast, affordable, leave_out=calibration), purpose)
        # A calibration sentence that someone skipped comes back at the end, and is still blind.
        skipped = set(undecided(project).filter(held_out=True).values_list("pk", flat=True))
        for ticket in chosen:
            ticket.purpose = Purpose.CALIBRATION if ticket.sentence_id in skipped else purpose
        blind = sampling.repeats(project) + tickets_for(calibration, Purpose.CALIBRATION)
        if affordable and not outlook.review:
            return blind + chosen
        # One in three is blind, so that the calibration sample is ready by the time it is needed.
        mixed = chain.from_iterable(zip_longest(chosen[0::2], chosen[1::2], blind))
        return [ticket for ticket in mixed if ticket]

    def _support_priority(self, forecast: Forecast) -> np.ndarray:
        plan, strategy = self.plan, forecast.promise.strategy
        if strategy == EXACT_DEPTH and plan.model and plan.model.kind == "memory":
            return waiting_queries(plan.model, forecast.pool.ids)
        rng = np.random.default_rng([self.project.seed, plan.labelled])
        return STRATEGIES.get(strategy, STRATEGIES["depth"])(forecast.guesses, rng)

    def _phase(self, forecast: Forecast, affordable: bool) -> tuple[Phase, str]:
        plan = self.plan
        if plan.calibration_left:
            return Phase.SUPPORT, SHALLOW
        if affordable and not forecast.outlook.review and not self._waits_for_rechecks():
            return Phase.AUDIT, AUDITING
        rounds = self.project.rounds.filter(revision=plan.revision, calibration_left=0, review__isnull=False)
        history = [*rounds.order_by("pk").values_list("labelled", "review"), (plan.labelled, plan.review)]
        if not self.priority.any():
            return Phase.REVIEW, FULL_DEPTH
        if forecast.promise.strategy == EXACT_DEPTH:
            return Phase.SUPPORT, SHALLOW
        if rounds.exclude(phase=Phase.SUPPORT).exists() or rounds_stopped_paying(history):  # type: ignore[arg-type]
            return Phase.REVIEW, STOPPED_PAYING if affordable else LABEL_THE_REST
        return Phase.SUPPORT, SHALLOW

    def _waits_for_rechecks(self) -> bool:
        """Not for votes, disputes or assignments: meanwhile others would label what the audit spares them."""
        rechecks = self.project.sentences.filter(needs_person=True, skips=None)
        return rechecks.exclude(ticket__in=self.project.tickets.filter(PROMISED)).exists()

    def _ranked(self, forecast: Forecast, affordable: bool, leave_out: list[int]) -> list[int]:
        plan, pool = self.plan, forecast.pool
        order = forecast.order
        if plan.phase == Phase.SUPPORT:
            # An older model's doubts may have been settled since.
            order = np.lexsort((-self.priority, forecast.is_old, forecast.skipped))
        ids = pool.ids[order]
        ids = ids[~np.isin(ids, leave_out)]
        if not affordable:
            ids = ids[np.isin(ids, ids_of(undecided(self.project)))]
        candidates = ids[: 3 * plan.size + RESERVE].tolist()
        texts = {pk: row.text for pk, row in Sentence.objects.only("text").in_bulk(candidates).items()}
        return [candidates[index] for index in varied([texts[pk] for pk in candidates], plan.size)]
