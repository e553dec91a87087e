"""Issuing a certificate for the export as it stands, and noticing when that export has changed."""

from typing import Any

from django.db.models import Q
from django.utils import timezone

from corpus.exporting import export_hash
from corpus.models import Origin, Project
from corpus.schemes import scheme_of
from inference.examples import is_trusted
from jobs.errors import Refusal
from jobs.models import Job, Lane
from jobs.progress import Progress
from jobs.queue import enqueue
from labeling.audits.auditing import withdraw, withdraw_if_labels_changed
from labeling.audits.freezing import frozen_sentences, human_tallies
from labeling.core.betting import draw
from labeling.core.certificate import FORMAT, Evidence
from labeling.core.claims import RECALL, SPANS, compare, tally, total
from labeling.locking import locked
from labeling.models import (
    BLIND,
    Audit,
    Certificate,
    Promise,
    Purpose,
    is_auditing,
    is_settled,
    last_answer_id,
    simulated_answers,
)
from labeling.wording import TRUTH, promise_in_words


def accepted_audit(project: Project) -> Audit | None:
    """The audit that the model's labels in the export rest on."""
    return project.audits.filter(state=Audit.State.ACCEPTED).order_by("-attempt").first()


def latest_certificate(project: Project) -> Certificate | None:
    return project.certificates.select_related("audit").order_by("-pk").first()


def changes_since(certificate: Certificate) -> list[str]:
    """Why the certificate no longer describes the export. Empty while it does."""
    project, changes = certificate.project, []
    if certificate.audit.state != Audit.State.ACCEPTED:
        changes.append("The labels or the promise changed, so the model's labels were taken out again.")
    elif certificate.revision != project.revision:
        changes.append("Documents were added, or labels were renamed, changed in bulk or withdrawn.")
    # An audit's last draws may still be gathering votes, which change nothing until they settle.
    is_idle = Q(purpose=Purpose.GOLD) | Q(is_open=True, sentence__origin=Origin.MODEL)
    if answers := project.answers.filter(pk__gt=certificate.last_answer_id).exclude(is_idle).count():
        changes.append(f"People have saved {answers:,} more answer{'s' * (answers > 1)}.")
    return changes


def current_certificate(project: Project) -> Certificate:
    """The certificate to hand out with today's export, or a refusal that says why there is none."""
    certificate = latest_certificate(project)
    if certificate is None:
        raise Refusal(
            f"{project.name} has no certificate. One is needed only for labels accepted from the model, "
            "and comes when an audit has passed and everything is settled."
        )
    if changes := changes_since(certificate):
        raise Refusal(" ".join(["The export has changed since it was certified.", *changes]))
    return certificate


def can_certify(project: Project) -> bool:
    return accepted_audit(project) is not None and not is_auditing(project) and is_settled(project)


def issue_if_due(project: Project, progress: Progress) -> None:
    """After an audit, and after answers to it that came late. Any other change waits for the owner."""
    audit, last = accepted_audit(project), latest_certificate(project)
    if audit is None:
        return
    if last and last.audit == audit:
        later = project.answers.filter(pk__gt=last.last_answer_id)
        if (
            last.revision != project.revision
            or later.exclude(purpose__in=BLIND).exists()
            or not later.exists()
        ):
            return
    issue(project.pk, progress)


def request_certificate(project: Project) -> Job | None:
    return enqueue(
        "labeling.audits.certifying.issue",
        {"project_id": project.pk},
        title="Writing the certificate",
        lane=Lane.FILES,
        subject=project.subject,
        key=f"certify:{project.pk}",
    )


def issue(project_id: int, progress: Progress) -> None:
    project = Project.objects.get(pk=project_id)
    withdraw_if_labels_changed(project)
    if unfinished := project.files.filter(is_complete=False).first():
        raise Refusal(f"{unfinished.name} is only partly imported. Import it again to finish it.")
    audit, answered = accepted_audit(project), last_answer_id(project)
    if audit is None or not can_certify(project):
        raise Refusal("A certificate needs a passed audit, a label on everything, and no open dispute.")
    progress("Writing the certificate", 0, 0)
    frozen = frozen_sentences(audit)
    if _take_out_unaudited(project, frozen):
        raise Refusal("Some of the model's labels were not in the latest audit. They are back in the queue.")
    if not _still_holds(project, audit, frozen):
        withdraw(project)
        raise Refusal(
            "So many labels have changed that the audit no longer proves the promise. Another will follow."
        )
    body = _body(project, audit, frozen)
    # A change during the hashing leaves these two behind, so the certificate shows as out of date.
    project.certificates.create(audit=audit, revision=project.revision, last_answer_id=answered, body=body)


def _take_out_unaudited(project: Project, frozen: dict[int, list[int]]) -> bool:
    """Withdrawing a correction can bring back labels that an earlier audit had accepted."""
    accepted = project.sentences.filter(origin=Origin.MODEL)
    strays = [
        pk for pk, labels in accepted.values_list("pk", "labels").iterator() if frozen.get(pk) != labels
    ]
    if strays:
        with locked(project):
            accepted.filter(pk__in=strays).update(origin="", labels=[])
            project.revise()
    return bool(strays)


def _still_holds(project: Project, audit: Audit, frozen: dict[int, list[int]]) -> bool:
    """Fewer marks under the promise lower the error allowed. Errors that were mended must make up for it."""
    human = human_tallies(project, audit.trust_imports, leave_out=frozen)
    # Labelling in bulk takes an audited sentence out of the promise, and may take only right ones.
    unread = project.sentences.filter(origin=Origin.IMPORTED).values_list("pk", flat=True)
    gone = [] if audit.trust_imports else [frozen[pk] for pk in unread.iterator() if pk in frozen]
    labelled = project.sentences.filter(origin=Origin.HUMAN).values_list("pk", "labels")
    mended = [(frozen[pk], labels) for pk, labels in labelled if pk in frozen and labels != frozen[pk]]
    for test in audit.tests:
        counts = [compare(predicted, truth, audit.background, test.claim) for predicted, truth in mended]
        errors = sum(count.missed if test.claim.measure == RECALL else count.wrong for count in counts)
        lost = test.human - total(human[test.claim.unit], test.claim)
        lost += total(tally(gone, audit.background, test.claim.unit), test.claim)
        if (1 - audit.alpha) * errors < audit.alpha * lost:
            return False
    return True


def _body(project: Project, audit: Audit, frozen: dict[int, list[int]]) -> dict[str, Any]:
    scheme, tests = scheme_of(project), audit.tests
    sizes = [len(codes) for codes in frozen.values()]
    draws = audit.draws.filter(number__lt=audit.run).select_related("sentence__document").order_by("number")
    evidence = {
        "attempt": audit.attempt,
        "alpha": audit.alpha,
        "delta": audit.delta,
        "seed": audit.seed,
        "background": audit.background,
        "tests": [test.claim._asdict() | {"bets": test.bets} for test in tests],
        "marks": [
            dict(zip(("unit", "label", "human", "accepted"), row, strict=True)) for row in audit.tallies
        ],
        "draws": [
            {
                "position": int(position),
                "id": one.sentence.document.key,
                "predicted": one.predicted,
                "truth": one.truth,
            }
            for one, position in zip(draws, draw(audit.seed, sizes, audit.run), strict=True)
        ],
        "sentence_sizes": sizes,
    }
    labels = [label for label in scheme.labels if not label.is_background]
    covered = {test.claim.label for test in tests} if len(labels) > 1 else {label.number for label in labels}
    imported = project.sentences.filter(origin=Origin.IMPORTED, size__gt=0).values_list(
        "origin", "sources", named=True
    )
    exact_spans = any(test.claim.unit == SPANS for test in tests)
    terms = Promise(
        alpha=audit.alpha, delta=audit.delta, exact_spans=exact_spans, trust_imports=audit.trust_imports
    )
    return {
        "format": FORMAT,
        "project": project.name,
        "issued_at": timezone.now().isoformat(timespec="seconds"),
        "promise": promise_in_words(project, scheme, terms),
        "task": project.task,
        "truth": TRUTH,
        "simulated_answers": simulated_answers(project).count(),
        "export_sha256": export_hash(project),
        "model": audit.model,
        "labels": {str(label.number): label.name for label in scheme.labels},
        "labels_not_covered_alone": [label.name for label in labels if label.number not in covered],
        "imported_not_covered": sum(not (audit.trust_imports and is_trusted(row)) for row in imported),
        "results": list(Evidence(evidence).results()),
        "audit": evidence,
    }
