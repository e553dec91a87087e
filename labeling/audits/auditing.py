"""A running audit: each blind answer moves its tests, until it passes or gives up."""

from django.db.models import QuerySet

from corpus.labels import withdraw_model_labels
from corpus.models import Project, Sentence
from corpus.schemes import scheme_of
from labeling.core.betting import SKIPPED, Verdict, evidence, judge, unbroken_run
from labeling.core.claims import compare, settle
from labeling.locking import locked
from labeling.models import FRONT_OF_QUEUE, Answer, Audit, Draw, Purpose, Ticket
from labeling.queue.leasing import has_colleague


def in_force(project: Project) -> QuerySet[Audit]:
    return project.audits.exclude(state__in=[Audit.State.FAILED, Audit.State.WITHDRAWN])


def _running_draws(sentence_id: int) -> QuerySet[Draw]:
    """Draws are with replacement, so one sentence may be several of them."""
    return Draw.objects.filter(sentence_id=sentence_id, audit__state=Audit.State.RUNNING)


def was_left_unanswered(sentence: Sentence) -> bool:
    """Whether an audit ended while this sentence was on someone's screen."""
    return sentence.draws.filter(was_on_screen=True).exists() and not sentence.answers.exists()


def weigh(project: Project, answer: Answer) -> list[int]:
    """Count an answer in the running audit, if it belongs there, and return the labels that now stand."""
    draws = _running_draws(answer.sentence_id)
    draw = draws.select_related("audit", "first").first()
    if draw is None:
        return answer.labels
    if len(draw.predicted) != len(answer.labels):  # an import has added a label to choose
        withdraw(project)
        return answer.labels
    if answer.purpose == Purpose.SECOND and draw.first:
        truth = settle(draw.predicted, draw.first.labels, answer.labels)
        draws.update(awaits_second=False)
    elif answer.purpose == Purpose.AUDIT or (draw.first and draw.first.user_id == answer.user_id):
        truth = answer.labels
        disputed = truth != draw.predicted and has_colleague(project, answer.user_id)
        draws.update(first=answer, awaits_second=disputed)
        Ticket.objects.filter(sentence_id=answer.sentence_id).delete()
        if disputed:
            project.tickets.create(
                sentence_id=answer.sentence_id,
                purpose=Purpose.SECOND,
                position=FRONT_OF_QUEUE,
                not_for=answer.user,
            )
    else:
        return answer.labels
    _count(draw, truth)
    return truth


def weigh_settled(answer: Answer, truth: list[int]) -> None:
    """Count labels that several people have settled, the last of them with `answer`."""
    draws = _running_draws(answer.sentence_id)
    if draw := draws.select_related("audit").first():
        if len(draw.predicted) != len(truth):
            return withdraw(answer.project)
        draws.update(first=answer, awaits_second=False)
        _count(draw, truth)


def _count(draw: Draw, truth: list[int]) -> None:
    audit = draw.audit
    values = [
        test.value(compare(draw.predicted, truth, audit.background, test.claim), len(truth), audit.alpha)
        for test in audit.tests
    ]
    _running_draws(draw.sentence_id).update(truth=truth, values=values)
    evaluate(audit)


def weigh_skip(project: Project, sentence: Sentence) -> None:
    """A skipped draw is never replaced. It counts as wholly wrong until someone answers it."""
    draws = _running_draws(sentence.pk).filter(first=None)
    if draw := draws.select_related("audit").first():
        draws.update(values=[SKIPPED] * len(draw.audit.tests))
        evaluate(draw.audit)


def evaluate(audit: Audit) -> None:
    answered = audit.draws.exclude(values=[])
    tests = audit.tests
    values = unbroken_run(dict(answered.values_list("number", "values")), len(tests))
    disputed = answered.filter(awaits_second=True).values_list("number", flat=True)
    verdict = judge(tests, values, audit.alpha, audit.needed, final=min([len(values), *disputed]))
    audit.run = len(values)
    audit.evidence = min(
        evidence(test, values[:, i], audit.alpha, audit.needed) for i, test in enumerate(tests)
    )
    if verdict != Verdict.OPEN:
        audit.state = Audit.State.PASSED if verdict == Verdict.PASSED else Audit.State.FAILED
        # Not a join: PostgreSQL has no statistics yet on rows this new, and would plan one badly.
        held = Ticket.objects.filter(project_id=audit.project_id, holder__isnull=False)
        audit.draws.filter(sentence__in=list(held.values_list("sentence", flat=True))).update(
            was_on_screen=True
        )
        _drop_tickets(audit.project_id)
    audit.save(update_fields=["run", "evidence", "state"])


def withdraw(project: Project) -> None:
    """What was audited no longer stands: end any audit, and take the model's labels out of the export."""
    with locked(project):
        project.audits.exclude(state=Audit.State.FAILED).update(state=Audit.State.WITHDRAWN)
        _drop_tickets(project.pk)
        withdraw_model_labels(project)
        project.revise()


def withdraw_if_labels_changed(project: Project) -> None:
    """An import can bring a label that neither the model nor the auditors could have chosen."""
    codes = scheme_of(project).codes
    if any(audit.codes != codes for audit in in_force(project)):
        withdraw(project)


def _drop_tickets(project_id: int) -> None:
    Ticket.objects.filter(project_id=project_id, purpose__in=[Purpose.AUDIT, Purpose.SECOND], slot=0).delete()
