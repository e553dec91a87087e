"""A way into a hunt from pages that know nothing of hunts."""

from typing import Any

from django import template
from django.contrib.auth.models import User

from corpus.access import membership
from corpus.models import Project
from discovery.models import Hunt

register = template.Library()


@register.inclusion_tag("discovery/shortcut.html")
def hunt_shortcut(project: Project, user: User) -> dict[str, Any]:
    """To the project's latest unfinished hunt that this person may open."""
    hunts = project.hunts.exclude(state=Hunt.State.FINISHED).filter(is_simulated=False).order_by("-pk")
    is_owner = hunts.exists() and membership(user, project.name).is_owner
    return {
        "hunt": (hunts if is_owner else hunts.filter(state=Hunt.State.RUNNING)).first(),
        "is_owner": is_owner,
    }
