"""The routes for making and proposing a label while annotating."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import PAGING, paged, validated
from corpus.labels import LONGEST_NAME
from corpus.models import Label, Member, Role
from labeling.answers.saving import read_sentence
from labeling.guidance.models import LONGEST_NOTE
from labeling.proposals import proposing
from labeling.proposals.models import Proposal

TAGS = ["labels"]


class OneLabelSerializer(s.Serializer):
    name = s.CharField(max_length=LONGEST_NAME)


class LabelProposalSerializer(OneLabelSerializer):
    sentence = s.IntegerField(min_value=0, max_value=2**63 - 1, help_text="The one that calls for it.")
    note = s.CharField(default="", allow_blank=True, max_length=LONGEST_NOTE)


class LabelDecisionSerializer(s.Serializer):
    accepted = s.BooleanField(source="is_accepted")
    name = s.CharField(default="", max_length=LONGEST_NAME, help_text="Another name, new or in use.")
    reply = s.CharField(default="", allow_blank=True, max_length=LONGEST_NOTE)


def _label(label: Label) -> Response:
    return Response({"label": {"number": label.number, "name": label.name}})


def _described(proposal: Proposal) -> dict[str, Any]:
    return {name: getattr(proposal, name) for name in ("id", "name", "state", "accepted_as", "reply")}


def _with_occasions(proposal: Proposal) -> dict[str, Any]:
    occasions = [
        {"sentence": one.sentence_id, "author": one.author and one.author.username, "note": one.note}
        for one in proposal.occasions.all()
    ]
    return _described(proposal) | {"occasions": occasions}


@extend_schema(tags=TAGS, request=OneLabelSerializer, responses={200: dict})
@api_view(["POST"])
@project_view(Role.REVIEWER)
def create(request: Request, member: Member) -> Response:
    """Give the label of this name, which is added if the project lacks it."""
    return _label(proposing.create(member.project, validated(OneLabelSerializer, request)["name"]))


@extend_schema(methods=["GET"], tags=TAGS, parameters=PAGING, responses={200: dict})
@extend_schema(methods=["POST"], tags=TAGS, request=LabelProposalSerializer, responses={200: dict, 201: dict})
@api_view(["GET", "POST"])
@project_view(Role.ANNOTATOR)
def proposals(request: Request, member: Member) -> Response:
    """List proposed labels, of which an annotator sees only their own, or propose one.

    If the project has the label already, the answer is 200 with that `label`.
    """
    project = member.project
    if request.method == "POST":
        given = validated(LabelProposalSerializer, request)
        made = proposing.propose(project, member.user, read_sentence(project, given.pop("sentence")), **given)
        return _label(made) if isinstance(made, Label) else Response(_described(made), 201)
    proposing.accept_those_met(project)
    every, author = project.label_proposals.all(), None if member.may_review else member.user
    shown = every.filter(occasions__author=author).distinct() if author else every
    return paged(request, proposing.with_occasions(shown, author), _with_occasions)


@extend_schema(tags=TAGS, request=LabelDecisionSerializer, responses={200: dict})
@api_view(["PUT"])
@project_view(Role.OWNER)
def decide(request: Request, member: Member, proposal_id: int) -> Response:
    """Accept a proposed label, or decline it."""
    proposal = get_object_or_404(member.project.label_proposals, pk=proposal_id)
    proposing.decide(proposal, **validated(LabelDecisionSerializer, request))
    return Response(_described(proposal))
