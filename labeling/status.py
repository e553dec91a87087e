"""Where a project stands, for its home page, the Annotate page and the API."""

from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Min
from django.utils import timezone

from corpus.models import Origin, Project
from corpus.scheme import Scheme
from corpus.schemes import scheme_of
from jobs.overview import noteworthy
from labeling.audits.certifying import accepted_audit, changes_since, latest_certificate
from labeling.audits.freezing import only_people_can_finish
from labeling.counts import counts_of
from labeling.models import Audit, Certificate, Phase, Promise, is_settled, latest_audit
from labeling.queue.leasing import PROMISED, skips_of
from labeling.queue.pacing import Standing
from labeling.wording import NO_MODEL, promise_in_words


class Status:
    def __init__(self, project: Project, standing: Standing | None = None) -> None:
        self.project, self.standing = project, standing or Standing(project)
        self.plan = self.standing.plan

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(self.project)

    @cached_property
    def audit(self) -> Audit | None:
        return latest_audit(self.project)

    @cached_property
    def counts(self) -> dict[str, int]:
        return counts_of(self.project)

    @cached_property
    def certificate(self) -> Certificate | None:
        return latest_certificate(self.project)

    @property
    def promise_in_words(self) -> str:
        return promise_in_words(self.project, self.scheme, Promise.of(self.project))

    @property
    def needs_labels(self) -> bool:
        return not self.scheme.is_ready

    @cached_property
    def phase(self) -> Phase:
        if self.audit and self.audit.state in (Audit.State.RUNNING, Audit.State.PASSED):
            return Phase.AUDIT
        if is_settled(self.project):
            return Phase.DONE if self.project.sentences.exists() else Phase.SUPPORT
        if self.audit and only_people_can_finish(self.project):
            return Phase.FINISHING
        if self.plan is None:
            return Phase.SUPPORT
        return Phase.SUPPORT if self.plan.phase == Phase.SUPPORT else Phase.REVIEW

    @property
    def needs_no_certificate(self) -> bool:
        return self.phase == Phase.DONE and not self.counts[Origin.MODEL]

    @property
    def reason(self) -> str:
        unit = self.project.unit
        if self.phase == Phase.FINISHING:
            return f"The audit has passed. The certificate comes when people finish the last {unit}s."
        if self.phase != Phase.DONE:
            if self.plan is None:
                return NO_MODEL
            if self.phase != Phase.AUDIT and self.standing.is_outdated:
                return "The project has changed, so what is left to do is being worked out again."
            is_current = self.plan.phase == self.phase and self.plan.reason
            return self.plan.reason if is_current else f"Some {unit}s still need a person."
        if audit := self.counts[Origin.MODEL] and accepted_audit(self.project):
            return (
                f"The audit passed after a blind check of {audit.checked:,} random {unit}s, "
                f"so the model's labels were accepted for {self.counts[Origin.MODEL]:,} {unit}s."
            )
        sources = "a person or an import" if self.counts[Origin.IMPORTED] else "a person"
        return (
            f"Every {unit} has labels from {sources}. "
            "No certificate is needed: it vouches for labels accepted from the model, and there are none."
        )

    @property
    def left(self) -> int | None:
        """An estimate of the answers still needed, or None while there is too little to go on."""
        plan = self.plan
        if self.phase == Phase.DONE:
            return 0
        if self.phase == Phase.FINISHING:
            return self.counts["undecided"] + self._rechecks()
        if plan is None or plan.review is None or plan.draws is None:
            return None
        if self.phase == Phase.AUDIT and self.audit:
            return max(1, round(plan.draws * (1 - self.audit.evidence)))
        if (planned := self.standing.planned_left) is None:
            return None
        return max(1, min(planned, self.counts["undecided"]) + self._rechecks())

    def _rechecks(self) -> int:
        return self.project.sentences.filter(needs_person=True).exclude(origin="").count()

    def why_nothing_for(self, user: User) -> str:
        """Why this person has just been given nothing."""
        project, unit = self.project, self.project.unit
        if not self.counts["total"]:
            return "This project has no documents yet."
        if self.phase == Phase.DONE:
            return self.reason
        if self.needs_labels:
            return "This project has no labels yet. Its owner adds them on the Labels page."
        held = project.tickets.filter(expires_at__gt=timezone.now(), is_disputed=False).exclude(holder=user)
        if first_free := held.aggregate(first=Min("expires_at"))["first"]:
            minutes = int((first_free - timezone.now()).total_seconds() // 60) + 1
            return (
                f"Someone else holds what is left. If they have gone, it comes to you "
                f"within {minutes} minute{'s' * (minutes > 1)}."
            )
        if self.phase != Phase.AUDIT and skips_of(project, user).exists():
            return f"Only {unit}s that you skipped are left."
        if project.tickets.filter(is_disputed=False).filter(PROMISED).exists():
            return f"You have done your part. The {unit}s that are left wait for other annotators."
        if project.tickets.filter(is_disputed=True).exists():
            return f"The {unit}s that are left wait for a reviewer, because annotators disagreed on them."
        return "The results are being worked out. This takes a moment."

    def as_json(self) -> dict[str, Any]:
        project, model, certificate = self.project, self.standing.model, self.certificate
        return {
            "name": project.name,
            "task": project.task,
            "labels": [
                tag for label in self.scheme.labels for tag in self.scheme.tags(self.scheme.codes_of(label))
            ],
            "phase": self.phase.value,
            "reason": self.reason,
            "sentences": self.counts,
            "answers": project.answers.count(),
            "disputes": project.tickets.filter(is_disputed=True).count(),
            "left": self.left,
            "model": model and model.version,
            "promise": self.promise_in_words,
            "audit": self.audit
            and {"attempt": self.audit.attempt, "state": self.audit.state, "draws": self.audit.run},
            "certified": certificate is not None and not changes_since(certificate),
            "jobs": noteworthy(project.subject),
        }
