"""The owner's routes for discovering labels."""

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import validated
from corpus.identity import keys_of
from corpus.labels import LONGEST_NAME
from corpus.models import Member, Project, Role
from jobs.errors import Conflict
from jobs.overview import noteworthy
from labeling.grouping import groups
from labeling.grouping.models import Group

TAGS = ["labels"]


class FindGroupsSerializer(s.Serializer):
    count = s.IntegerField(
        required=False, min_value=2, max_value=groups.MOST_GROUPS, help_text="Without it, Leadline chooses."
    )
    model = s.CharField(
        required=False,
        allow_blank=True,
        source="namer",
        help_text="A language model, which is sent a few texts of each group. Blank is key phrases.",
    )
    afresh = s.BooleanField(default=False, help_text="Replace renamed, merged, split and dropped groups too.")


class GroupChangeSerializer(s.Serializer):
    name = s.CharField(required=False, max_length=LONGEST_NAME)
    dropped = s.BooleanField(required=False)


class GroupIdsSerializer(s.Serializer):
    groups = s.ListField(child=s.IntegerField(), allow_empty=False, max_length=10 * groups.MOST_GROUPS)


def _described(group: Group) -> dict[str, object]:
    fields = ("id", "name", "state", "size", "phrases")
    return {name: getattr(group, name) for name in fields}


def _listed(project: Project, status: int = 200) -> Response:
    every = groups.current(project)
    rows = zip(every, groups.samples_of(every), strict=True)
    reply = {
        "groups": [_described(group) | {"examples": samples} for group, samples in rows],
        "ungrouped": groups.ungrouped(project).count(),
        "busy": groups.is_busy(project),
        "jobs": noteworthy(project.subject),
    }
    return Response(reply, status)


def _group(project: Project, group_id: int) -> Group:
    if found := [group for group in groups.current(project) if group.pk == group_id]:
        return found[0]
    raise Http404("There is no such group.")


@extend_schema(methods=["GET"], tags=TAGS, responses={200: dict}, operation_id="groups_list")
@extend_schema(methods=["POST"], tags=TAGS, request=FindGroupsSerializer, responses={202: dict})
@api_view(["GET", "POST"])
@project_view(Role.OWNER)
def group_list(request: Request, member: Member) -> Response:
    """List the groups that are suggested as labels, or start a job that finds them."""
    if request.method == "GET":
        return _listed(member.project)
    given = validated(FindGroupsSerializer, request)
    if groups.is_busy(member.project):
        raise Conflict(groups.BUSY)
    groups.start_finding(member.project, **given)
    return _listed(member.project, 202)


@extend_schema(methods=["GET"], tags=TAGS, responses={200: dict})
@extend_schema(methods=["PATCH"], tags=TAGS, request=GroupChangeSerializer, responses={200: dict})
@api_view(["GET", "PATCH"])
@project_view(Role.OWNER)
def group(request: Request, member: Member, group_id: int) -> Response:
    """A group with its documents' ids, the most typical first. Rename it, drop it or bring it back."""
    project, found = member.project, _group(member.project, group_id)
    if request.method == "GET":
        return Response(_described(found) | {"documents": keys_of(found.documents)})
    given = validated(GroupChangeSerializer, request)
    if "name" in given:
        groups.rename(project, {group_id: given["name"]})
    if "dropped" in given:
        groups.set_dropped(project, [group_id], given["dropped"])
    return Response(_described(_group(project, group_id)))


@extend_schema(tags=TAGS, request=None, responses={202: dict})
@api_view(["POST"])
@project_view(Role.OWNER)
def split(request: Request, member: Member, group_id: int) -> Response:
    """Start a job that splits a group in two."""
    groups.start_splitting(member.project, _group(member.project, group_id).pk)
    return _listed(member.project, 202)


@extend_schema(tags=TAGS, request=GroupIdsSerializer, responses={200: dict})
@api_view(["POST"])
@project_view(Role.OWNER)
def merge(request: Request, member: Member) -> Response:
    """Make one group of several."""
    return Response(
        _described(groups.merge(member.project, validated(GroupIdsSerializer, request)["groups"]))
    )


@extend_schema(tags=TAGS, request=GroupIdsSerializer, responses={202: dict})
@api_view(["POST"])
@project_view(Role.OWNER)
def accept(request: Request, member: Member) -> Response:
    """Start a job that makes labels of these groups, and opinions of their members."""
    groups.start_accepting(member.project, validated(GroupIdsSerializer, request)["groups"])
    return _listed(member.project, 202)
