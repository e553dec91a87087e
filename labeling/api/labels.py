"""The routes for a project's list of labels."""

from django.conf import settings
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import membership, project_view
from corpus.api import validated
from corpus.models import Member, Project, Role
from corpus.tasks import scheme_of
from jobs.errors import Refusal
from labeling import changes

TAGS = ["labels"]


def _names(help_text: str) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(), required=False, max_length=settings.MAX_LABELS, help_text=help_text
    )


class NewLabelsSerializer(serializers.Serializer):
    names = serializers.ListField(
        child=serializers.CharField(), allow_empty=False, max_length=settings.MAX_LABELS
    )
    ask_again = serializers.BooleanField(default=False, help_text="Ask again where they are likely to apply.")
    split_from = serializers.IntegerField(
        min_value=0,
        max_value=2**31 - 1,
        required=False,
        help_text="The number of a label that they are part of.",
    )
    absent = serializers.BooleanField(
        default=False, help_text="With several labels: no earlier document has these."
    )
    relations = serializers.BooleanField(default=False, help_text="In a spans project: these join two spans.")


class LabelChangeSerializer(serializers.Serializer):
    name = serializers.CharField(required=False)
    key = serializers.CharField(required=False, allow_blank=True)
    heads = _names("Of a relation: the labels that it may run from. An empty list allows any.")
    tails = _names("And those that it may run to.")


class RemovalSerializer(serializers.Serializer):
    into = serializers.IntegerField(
        min_value=0,
        max_value=2**31 - 1,
        allow_null=True,
        help_text="A label's number, or null to ask people again.",
    )


def _listed(project: Project, status: int = 200) -> Response:
    fields = ("number", "name", "key", "is_background")
    scheme = scheme_of(project)
    listed = {"labels": [{name: getattr(label, name) for name in fields} for label in scheme.labels]}
    if scheme.has_relations:
        listed["relations"] = [
            {name: getattr(label, name) for name in fields[:3]} | scheme.end_names(label)
            for label in scheme.relations
        ]
    return Response(listed, status)


@extend_schema(methods=["GET"], responses={200: dict}, tags=TAGS)
@extend_schema(methods=["POST"], request=NewLabelsSerializer, responses={201: dict}, tags=TAGS)
@api_view(["GET", "POST"])
@project_view(Role.ANNOTATOR)
def labels(request: Request, member: Member) -> Response:
    """List the labels or, as an owner, add some."""
    if request.method == "GET":
        return _listed(member.project)
    membership(member.user, member.project.name, Role.OWNER)
    given = validated(NewLabelsSerializer, request)
    if "split_from" in given:
        given["split_from"] = get_object_or_404(
            member.project.labels, number=given["split_from"], is_removed=False
        )
    changes.add_labels(member.project, **given)
    return _listed(member.project, 201)


@extend_schema(request=LabelChangeSerializer, responses={200: dict}, tags=TAGS)
@api_view(["PATCH"])
@project_view(Role.OWNER)
def rename(request: Request, member: Member, number: int) -> Response:
    """Give a label a new name or key, or limit a relation's ends. The work done with it is kept."""
    label = get_object_or_404(member.project.labels, number=number, is_removed=False)
    given = validated(LabelChangeSerializer, request)
    scheme, ends = scheme_of(member.project), {}
    if given.keys() & {"heads", "tails"}:
        if not label.is_relation:
            raise Refusal(f"{label} is no relation, so it has no heads or tails.")
        named = scheme.end_names(label) | given
        ends[number] = [[scheme.find(name).number for name in named[end]] for end in ("heads", "tails")]
    changes.rename_labels(
        member.project, {number: (given.get("name", label.name), given.get("key", label.key))}, ends
    )
    return _listed(member.project)


@extend_schema(request=RemovalSerializer, responses={200: dict}, tags=TAGS)
@api_view(["POST"])
@project_view(Role.OWNER)
def remove(request: Request, member: Member, number: int) -> Response:
    """Remove a label, and say where its work goes."""
    current, into = (
        member.project.labels.filter(is_removed=False),
        validated(RemovalSerializer, request)["into"],
    )
    target = None if into is None else get_object_or_404(current, number=into)
    changes.remove_label(member.project, get_object_or_404(current, number=number), target)
    return _listed(member.project)
