"""The job that follows checks during an audit. It needs no model, so it does not wait for one."""

from corpus.models import Project
from jobs.progress import Progress
from labeling.audits.freezing import call_off_plan
from labeling.audits.rolling import roll
from labeling.batches.measuring import measure


def weigh_checks(project_id: int, progress: Progress) -> None:
    """With no audit to go on with, the next plan decides what is needed."""
    project = Project.objects.get(pk=project_id)
    measure(project)
    if not roll(project, progress):
        call_off_plan(project)
