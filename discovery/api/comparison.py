"""The owner's route for comparing two models on a hunt's suite."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.api import validated
from corpus.models import Member, Role
from discovery import hunts
from discovery.access import hunt_view
from discovery.api.hunts import TAGS, CheckSerializer
from discovery.comparing import last_comparison
from discovery.models import Hunt


class ComparisonSerializer(serializers.Serializer):
    before = CheckSerializer(required=False, help_text="Left out, the hunted model as it answered.")
    after = CheckSerializer()


@extend_schema(methods=["GET"], responses={200: dict}, tags=TAGS)
@extend_schema(methods=["POST"], request=ComparisonSerializer, responses={202: dict}, tags=TAGS)
@api_view(["GET", "POST"])
@hunt_view(Role.OWNER)
def comparison(request: Request, member: Member, hunt: Hunt) -> Response:
    """Start the job that compares two models on the hunt's suite, or read what the last one found."""
    if request.method == "POST":
        given = validated(ComparisonSerializer, request, user=member.user)
        hunts.request_comparison(hunt, given.get("before"), given["after"])
        return Response({}, 202)
    return Response({"comparison": last_comparison(hunt)})
