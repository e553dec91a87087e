"""The owner's changes to how the team works."""

from typing import Any

from corpus.models import Project
from labeling.answers import settling
from labeling.answers.settling import weigh_votes_soon
from labeling.locking import locked
from labeling.models import Teamwork


def set_teamwork(project: Project, **terms: Any) -> None:
    """Sentences that already have as many answers as are now needed stop waiting for more."""
    with locked(project):
        teamwork, _ = Teamwork.objects.update_or_create(project=project, defaults=terms)
        settling.count_again(project)
        weigh_votes_soon(project, settle=teamwork.settle_by_votes)
