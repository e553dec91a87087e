"""The owner's routes for batches and their new topics."""

from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import PAGING, paged, validated
from corpus.models import Member, Role
from jobs.errors import Conflict
from labeling.batches import topics
from labeling.batches.measuring import check_more
from labeling.batches.opening import MOST_DRAWS
from labeling.batches.report import Report, bring_up_to_date, files_of, releases_of, topic_as_json
from labeling.batches.views import find_report, released_file

TAGS = ["batches"]


class BatchChangeSerializer(serializers.Serializer):
    checks = serializers.IntegerField(
        min_value=1, max_value=MOST_DRAWS, required=False, help_text="Have people check this many in all."
    )
    dismissed = serializers.BooleanField(required=False, help_text="Take its alarm off Home.")


class TopicChangeSerializer(serializers.Serializer):
    label = serializers.CharField(required=False, help_text="Make it this label.")  # type: ignore[assignment]
    dismissed = serializers.BooleanField(required=False, help_text="Take it off Home.")


@extend_schema(parameters=PAGING, responses={200: dict}, tags=TAGS, operation_id="batches_list")
@api_view(["GET"])
@project_view(Role.OWNER)
def batches(request: Request, member: Member) -> Response:
    """Each imported file's accuracy, new topics and release. A job finds the topics, and sets `searched`."""
    bring_up_to_date(member.project)
    releases = releases_of(member.project)
    return paged(request, files_of(member.project), lambda file: Report(file, releases).as_json())


@extend_schema(methods=["GET"], responses={200: dict}, tags=TAGS)
@extend_schema(methods=["PATCH"], request=BatchChangeSerializer, responses={200: dict}, tags=TAGS)
@api_view(["GET", "PATCH"])
@project_view(Role.OWNER)
def batch(request: Request, member: Member, file_id: int) -> Response:
    """Read one batch, ask for more checks of it, or dismiss its alarm."""
    project = member.project
    get_object_or_404(files_of(project), pk=file_id)
    given = validated(BatchChangeSerializer, request) if request.method == "PATCH" else {}
    bring_up_to_date(project)
    row = project.file_batches.filter(pk=file_id)
    if "checks" in given:
        if (found := row.first()) is None:
            raise Conflict("This batch has no sample yet. Try again when the project's jobs have ended.")
        check_more(found, given["checks"])
    if "dismissed" in given:
        row.filter(alarmed_at__isnull=False).update(is_dismissed=given["dismissed"])
    return Response(find_report(project, file_id).as_json())


@extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY}, tags=TAGS)
@api_view(["GET"])
@project_view(Role.OWNER)
def export(request: Request, member: Member, file_id: int) -> HttpResponseBase:
    """The batch's own lines of the first release that holds it."""
    return released_file(find_report(member.project, file_id))


@extend_schema(request=TopicChangeSerializer, responses={200: dict}, tags=TAGS)
@api_view(["PATCH"])
@project_view(Role.OWNER)
def topic(request: Request, member: Member, topic_id: int) -> Response:
    """Make a new topic a label, or dismiss it."""
    found = get_object_or_404(topics.topics_of(member.project), pk=topic_id)
    given = validated(TopicChangeSerializer, request)
    if "label" in given:
        topics.make_label(member.project, found, given["label"])
    if "dismissed" in given:
        found.is_dismissed = given["dismissed"]
        found.save(update_fields=["is_dismissed"])
    return Response(topic_as_json(found))
