"""The owner's routes for a prompt. An action starts a job, whose result appears in the prompt's state."""

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import validated
from corpus.models import Member, Project, Role
from inference.api import STARTED, started
from inference.prompting import drafting
from inference.prompting.overview import overview
from inference.prompting.serializers import (
    PromptReportSerializer,
    PromptSerializer,
    PromptStateSerializer,
    PromptTrySerializer,
)
from jobs.overview import noteworthy


@extend_schema(methods=["GET"], summary="The prompt, and how it does", responses=PromptStateSerializer)
@extend_schema(
    methods=["PATCH"], summary="Edit the prompt", request=PromptSerializer, responses=PromptStateSerializer
)
@api_view(["GET", "PATCH"])
@project_view(Role.OWNER)
def prompt(request: Request, member: Member) -> Response:
    drafting.require_documents(member.project)
    if request.method == "PATCH":
        drafting.edit(member.project, **validated(PromptSerializer, request))
    return _state(member.project)


@extend_schema(summary="Try the prompt on a few documents", request=PromptTrySerializer, responses=STARTED)
@api_view(["POST"])
@project_view(Role.OWNER)
def try_out(request: Request, member: Member) -> Response:
    return started(drafting.try_out(member.project, **validated(PromptTrySerializer, request)))


@extend_schema(summary="Ask about every document, and use the answers", request=None, responses=STARTED)
@api_view(["POST"])
@project_view(Role.OWNER)
def start(request: Request, member: Member) -> Response:
    return started(drafting.start(member.project))


@extend_schema(summary="Go on without the prompt", request=None, responses=PromptStateSerializer)
@api_view(["POST"])
@project_view(Role.OWNER)
def stop(request: Request, member: Member) -> Response:
    drafting.stop(member.project)
    return _state(member.project)


@extend_schema(summary="Test the prompt's reliability", request=PromptReportSerializer, responses=STARTED)
@api_view(["POST"])
@project_view(Role.OWNER)
def report(request: Request, member: Member) -> Response:
    return started(drafting.report(member.project, **validated(PromptReportSerializer, request)))


def _state(project: Project) -> Response:
    return Response(overview(project) | {"jobs": noteworthy(project.subject)})
