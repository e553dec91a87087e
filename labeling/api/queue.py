"""The annotator's routes. The Annotate page uses these too."""

from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import validated
from corpus.models import Member, Origin, Role
from labeling import answers, queue
from labeling.api.serializers import AnswerSerializer, NextSerializer, SentenceSerializer
from labeling.items import Items
from labeling.models import Phase
from labeling.pacing import keep_moving
from labeling.status import Status


@api_view(["POST"])
@project_view(Role.ANNOTATOR)
def next_items(request: Request, member: Member) -> Response:
    project, user = member.project, member.user
    wanted, items = validated(NextSerializer, request), Items(project)
    tickets = queue.lease(project, user, **wanted) if len(items.scheme.labels) > 1 else []
    if not tickets:
        keep_moving(project)
    status = Status(project)
    state = "working" if tickets else "finished" if status.phase == Phase.DONE else "waiting"
    return Response(
        {
            "items": [items.queued(ticket) for ticket in tickets],
            "state": state,
            "message": "" if tickets else status.why_nothing_for(user),
            "skipped": queue.skips_of(project, user).count(),
            "phase": status.phase.label,
            "model": items.model and items.model.version,
            "labels_version": items.scheme.version,
            "done": project.sentences.filter(origin=Origin.HUMAN).count(),
            "mine": project.answers.filter(user=user).values("sentence").distinct().count(),
            "left": status.left,
        }
    )


@api_view(["POST"])
@project_view(Role.ANNOTATOR)
def submit(request: Request, member: Member) -> Response:
    answer = validated(AnswerSerializer, request, project=member.project)
    return Response({"stored": answers.submit(member.project, member.user, **answer)})


@api_view(["POST"])
@project_view(Role.ANNOTATOR)
def skip(request: Request, member: Member) -> Response:
    answers.skip(
        member.project, member.user, **validated(SentenceSerializer, request, project=member.project)
    )
    return Response({})


@api_view(["POST"])
@project_view(Role.ANNOTATOR)
def unskip(request: Request, member: Member) -> Response:
    queue.unskip(member.project, member.user)
    return Response({})


@api_view(["GET"])
@project_view(Role.ANNOTATOR)
def status(request: Request, member: Member) -> Response:
    keep_moving(member.project)
    return Response(Status(member.project).as_json())
