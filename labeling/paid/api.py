from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import validated
from corpus.models import Member, Role
from labeling.models import Offer
from labeling.paid.offers import MOST_CENTS, MOST_ITEMS, set_offer


class OfferSerializer(serializers.Serializer):
    study = serializers.IntegerField(read_only=True, help_text="For the routes under `studies`.")
    price = serializers.IntegerField(min_value=0, max_value=MOST_CENTS // MOST_ITEMS)
    items_each = serializers.IntegerField(min_value=1, max_value=MOST_ITEMS)
    budget = serializers.IntegerField(min_value=0, max_value=MOST_CENTS)
    base_pay = serializers.IntegerField(min_value=0, max_value=MOST_CENTS, required=False)
    completion_code = serializers.RegexField(r"^[A-Za-z0-9_-]{1,40}$", required=False)
    is_open = serializers.BooleanField(required=False)


@extend_schema(request=OfferSerializer, responses=OfferSerializer, tags=["paid workers"])
@api_view(["GET", "PUT"])
@project_view(Role.OWNER)
def offer(request: Request, member: Member) -> Response:
    """The offer of paid labelling, in cents. The first one turns overlap on, and picks gold checks."""
    if request.method == "PUT":
        set_offer(member.project, **validated(OfferSerializer, request))
    found = get_object_or_404(Offer, project=member.project)
    return Response(OfferSerializer(vars(found.study) | vars(found) | {"study": found.study_id}).data)
