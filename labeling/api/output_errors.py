"""An outputs project's confident errors and doubtful inputs."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import finite, validated_query
from corpus.models import Member, Role
from labeling.output_errors import CONFIDENT, DOUBTFUL, GROUPINGS, ErrorAnalysis

MOST_LISTED = 200
MOST_GROUPS = 50


def _share(default: float, help_text: str) -> serializers.FloatField:
    return serializers.FloatField(
        min_value=0, max_value=1, validators=[finite], default=default, help_text=help_text
    )


class OutputErrorsQuerySerializer(serializers.Serializer):
    confident = _share(CONFIDENT, "Wrong outputs are listed from this probability up.")
    doubtful = _share(DOUBTFUL, "Inputs are doubtful below this probability.")
    by = serializers.ChoiceField(
        GROUPINGS, default=GROUPINGS[0], help_text="How doubtful inputs are grouped."
    )
    limit = serializers.IntegerField(
        min_value=1, max_value=MOST_LISTED, default=20, help_text="For each list."
    )
    offset = serializers.IntegerField(min_value=0, max_value=2**31, default=0, help_text="For each list.")


class OutputCaseSerializer(serializers.Serializer):
    sentence = serializers.IntegerField()
    id = serializers.CharField()
    text = serializers.CharField(allow_blank=True)
    output = serializers.CharField(allow_blank=True)
    probability = serializers.FloatField()
    alternatives = serializers.ListField(child=serializers.CharField(allow_blank=True))
    truth = serializers.CharField(allow_null=True, allow_blank=True)


class DoubtfulGroupSerializer(serializers.Serializer):
    kind = serializers.CharField(allow_blank=True)
    title = serializers.CharField(allow_blank=True)
    advice = serializers.CharField(allow_blank=True)
    count = serializers.IntegerField()
    labelled = serializers.IntegerField()
    wrong = serializers.IntegerField(help_text="Of the labelled ones.")
    cases = OutputCaseSerializer(many=True)


class OutputErrorsSerializer(serializers.Serializer):
    model = serializers.IntegerField()
    confident_labelled = serializers.IntegerField()
    confident_wrong_count = serializers.IntegerField()
    confident_wrong = OutputCaseSerializer(many=True)
    doubtful_count = serializers.IntegerField()
    doubtful = DoubtfulGroupSerializer(many=True, help_text=f"The {MOST_GROUPS} largest groups.")


@extend_schema(parameters=[OutputErrorsQuerySerializer], responses=OutputErrorsSerializer, tags=["model"])
@api_view(["GET"])
@project_view(Role.OWNER)
def output_errors(request: Request, member: Member) -> Response:
    """Outputs that the model was sure of and got wrong, and the inputs that it doubts, grouped by kind."""
    given = validated_query(OutputErrorsQuerySerializer, request)
    analysis = ErrorAnalysis(member.project, member.user)
    page = slice(given["offset"], given["offset"] + given["limit"])
    wrong = analysis.confident_wrong(given["confident"])
    groups = analysis.doubtful_groups(given["doubtful"], given["by"])
    return Response(
        {
            "model": analysis.model.version,
            "confident_labelled": len(analysis.confident(given["confident"])),
            "confident_wrong_count": len(wrong),
            "confident_wrong": analysis.describe(wrong[page]),
            "doubtful_count": sum(group["count"] for group in groups),
            "doubtful": [
                group | {"cases": analysis.describe(group["cases"][page])} for group in groups[:MOST_GROUPS]
            ],
        }
    )
