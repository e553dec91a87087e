"""The owner's routes for a hunt's themes and its training set."""

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.models import Member, Role
from discovery.access import hunt_view
from discovery.api.hunts import TAGS
from discovery.models import Hunt
from discovery.rates.theming import fix_themes
from discovery.results import answer
from discovery.training_set import entries, send_to_labelling


@extend_schema(request=None, responses={200: dict}, tags=TAGS)
@api_view(["GET", "POST"])
@hunt_view(Role.OWNER)
def themes(request: Request, member: Member, hunt: Hunt) -> Response:
    """The themes, with their error rates on fresh draws. A POST groups the errors afresh."""
    if request.method == "POST":
        fix_themes(hunt)
    return Response({"themes": (answer(hunt) or {}).get("themes", [])})


@extend_schema(request=None, responses={200: dict}, tags=TAGS)
@api_view(["GET", "POST"])
@hunt_view(Role.OWNER)
def training_set(request: Request, member: Member, hunt: Hunt) -> Response:
    """The findings, their originals and similar texts. A POST puts them at the front of your queue."""
    if request.method == "POST":
        return Response({"assigned": send_to_labelling(hunt, member.user)})
    return Response({"examples": list(entries(hunt))})
