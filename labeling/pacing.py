"""Noticing that the plan is stale, and asking a worker for a new one."""

from datetime import timedelta

from django.db.models import Count, Q
from django.utils import timezone

from corpus.models import Project
from jobs.models import Job, Lane
from jobs.queue import enqueue, runs_inline
from labeling.models import Audit, Phase, Purpose, latest_audit, latest_round
from labeling.queue import undecided

# After a failure or a cancellation, the same job waits this long, or until the owner changes something.
REST = timedelta(minutes=10)


def _key(project: Project) -> str:
    return f"plan:{project.pk}"


def keep_moving(project: Project) -> None:
    """Cheap enough to call on every save and every look at the project."""
    if is_stale(project) and (runs_inline() or _may_start(project)):
        enqueue(
            "labeling.advancing.advance",
            {"project_id": project.pk},
            title="Updating the model and the queue",
            lane=Lane.MODELS,
            subject=project.subject,
            key=_key(project),
        )


def _may_start(project: Project) -> bool:
    """Not during the project's other jobs, such as an import, whose results the plan should see."""
    if Job.objects.filter(subject=project.subject, state__in=Job.ACTIVE).exists():
        return False
    last = Job.objects.filter(key=_key(project)).order_by("-pk").first()
    if last is None or last.state == Job.State.DONE:
        return True
    return last.touched_at < timezone.now() - REST or last.created_at < project.revised_at


def is_stale(project: Project) -> bool:
    plan = latest_round(project)
    if plan is None:
        return project.sentences.exists()
    if plan.phase == Phase.AUDIT:
        audit = latest_audit(project)
        return audit is None or audit.state != Audit.State.RUNNING
    if not Project.objects.filter(pk=project.pk, revision=plan.revision).exists():
        return True
    new = project.answers.filter(pk__gt=plan.last_answer_id).aggregate(
        answers=Count("pk"), corrections=Count("pk", filter=Q(purpose=Purpose.CORRECTION))
    )
    if new["corrections"] or new["answers"] >= max(plan.size, 1):
        return True
    return bool(new["answers"]) and not undecided(project).filter(skips=None).exists()
