"""The routes by which a program keeps its own copy of a project's rows."""

import json

from django.http import HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus import change_feed, pulling
from corpus.access import project_view
from corpus.api import validated, validated_query
from corpus.formats.writing import in_chunks
from corpus.models import Member, Role
from labeling import removing

TAGS = ["files"]
LARGEST_NUMBER = 2**63 - 1


class IdsSerializer(s.Serializer):
    ids = s.ListField(child=s.CharField(trim_whitespace=False), max_length=removing.AT_ONCE)


class RowSearchSerializer(s.Serializer):
    where = s.DictField(
        default=dict, help_text="Fields of the metadata, each with a value or a list of them."
    )
    file = s.IntegerField(default=None, min_value=0, max_value=LARGEST_NUMBER, help_text="Its id.")
    ids = s.ListField(child=s.CharField(trim_whitespace=False), default=None, max_length=removing.AT_ONCE)
    after = s.IntegerField(
        default=0, min_value=0, max_value=LARGEST_NUMBER, help_text="From the page before."
    )
    page_size = s.IntegerField(default=100, min_value=1, max_value=pulling.MOST_ROWS)


class SinceSerializer(s.Serializer):
    since = s.CharField(default="", allow_blank=True, help_text="The cursor that the last pull ended with.")


@extend_schema(request=RowSearchSerializer, responses={200: dict}, tags=TAGS)
@api_view(["POST"])
@project_view(Role.OWNER)
def search(request: Request, member: Member) -> HttpResponseBase:
    """A page of the export's rows in `results`. Send `after` back for the next, until it is null."""
    given = validated(RowSearchSerializer, request)
    page = pulling.page_of_rows(
        member.project, given["after"], given["page_size"], given["where"], given["file"], given["ids"]
    )
    body = f'{{"results": [{",".join(page.lines)}], "after": {json.dumps(page.last)}}}'
    return HttpResponse(body, "application/json")


@extend_schema(parameters=[SinceSerializer], responses={(200, "*/*"): OpenApiTypes.BINARY}, tags=TAGS)
@api_view(["GET"])
@project_view(Role.OWNER)
def changes(request: Request, member: Member) -> HttpResponseBase:
    """JSON Lines: each new or changed `row`, each `removed` id, and last the `cursor` for next time."""
    lines = change_feed.changes(member.project, validated_query(SinceSerializer, request)["since"])
    return StreamingHttpResponse(in_chunks(lines), "application/jsonl", headers={"Cache-Control": "no-store"})


@extend_schema(request=IdsSerializer, responses={200: dict}, tags=TAGS)
@api_view(["POST"])
@project_view(Role.OWNER)
def remove(request: Request, member: Member) -> Response:
    """Remove the documents with these ids, and say how many were there."""
    keys = validated(IdsSerializer, request)["ids"]
    return Response({"removed": removing.remove_documents(member.project, keys)})
