"""Handing what a search finds to one person."""

from itertools import islice

from django.contrib.auth.models import User
from django.db.models import Count

from corpus.models import Member, Project
from labeling.browse.finding import Browser, Filters
from labeling.models import Purpose
from labeling.queue import assigning


def assign_slice(member: Member, person: User, filters: Filters, limit: int | None) -> int:
    """Returns how many were assigned. With a limit, it takes the first matches that nobody has yet."""
    project = member.project
    taken = project.tickets.exclude(assignee=None).values_list("sentence_id", flat=True)
    passed_over = set(taken) if limit else set()
    found = (row.sentence for row in Browser(project, member.user).find(filters))
    ids = (one.pk for one in found if one.pk not in passed_over and (one.origin or not one.held_out))
    return assigning.assign(project, person, islice(ids, limit))


def assignments(project: Project) -> list[tuple[str, int]]:
    """Each person's name, and how many of their assigned sentences are left."""
    tickets = project.tickets.filter(purpose=Purpose.ASSIGNED).exclude(assignee=None)
    return list(
        tickets.values_list("assignee__username").annotate(Count("pk")).order_by("assignee__username")
    )
