"""The API's routes for calibration, cascades and guards. A POST starts a job, and a GET reads its result."""

from django.core.exceptions import ValidationError as FormError
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import validated
from corpus.forms import EncoderField
from corpus.models import Member, Role
from inference.api import STARTED, started
from inference.calibration.cascades import cascade_of, describe_cascade, start_cascade
from inference.calibration.comparing import BEST, comparison_of, method_of, start_comparison
from inference.calibration.core.bound import DELTA, LEAST_SHARE, MOST_SHARE, XI
from inference.calibration.core.names import METHOD_NAMES
from inference.calibration.episode_rows import EpisodeOptions
from inference.calibration.guarding import DIRECTIONS, start_guard
from inference.calibration.models import Guard
from inference.calibration.stage_names import DEFAULT_STAGES, MOST_STAGES, split_stage
from inference.models import current_model
from jobs.overview import noteworthy


class TrustResultSerializer(serializers.Serializer):
    result = serializers.DictField(allow_null=True, help_text="The latest result; see docs/api.md.")
    jobs = serializers.ListField(child=serializers.DictField(), help_text="Under way, or lately failed.")


class CalibrateSerializer(serializers.Serializer):
    method = serializers.ChoiceField([BEST, *METHOD_NAMES], default=BEST)


class BoundSerializer(serializers.Serializer):
    xi = serializers.FloatField(min_value=LEAST_SHARE, max_value=MOST_SHARE, default=XI)
    delta = serializers.FloatField(min_value=LEAST_SHARE, max_value=MOST_SHARE, default=DELTA)


class CascadeSerializer(BoundSerializer):
    stages = serializers.ListField(
        child=serializers.CharField(max_length=300),
        min_length=1,
        max_length=MOST_STAGES,
        default=list(DEFAULT_STAGES),
        help_text="Quickest first: words, imported, encoder:NAME or classifier:NAME.",
    )

    def validate_stages(self, stages: list[str]) -> list[str]:
        try:
            for stage in stages:
                EncoderField(self.context["user"], strip=False).clean(split_stage(stage)[1])
        except FormError as error:
            raise serializers.ValidationError(error.messages) from None
        return stages


class GuardSerializer(BoundSerializer):
    file = serializers.FileField()
    higher_is = serializers.ChoiceField(DIRECTIONS, required=False)
    unsafe_value = serializers.CharField(required=False, max_length=100)
    episode_column = serializers.CharField(required=False, max_length=100)
    score_column = serializers.CharField(required=False, max_length=100)
    outcome_column = serializers.CharField(required=False, max_length=100)
    encoding = serializers.CharField(required=False, max_length=30)


reads_result = extend_schema(methods=["GET"], responses=TrustResultSerializer)


@reads_result
@extend_schema(methods=["POST"], request=CalibrateSerializer, responses=STARTED)
@api_view(["GET", "POST"])
@project_view(Role.OWNER)
def calibration(request: Request, member: Member) -> Response:
    """Compare the ways to state confidence, and use the best or the one named."""
    project = member.project
    if request.method == "POST":
        method = validated(CalibrateSerializer, request)["method"]
        return started(start_comparison(project, method))
    comparison, compared = comparison_of(project)
    in_use = {"model": compared and compared.version, "in_use": method_of(current_model(project))}
    return _result(member, comparison and comparison | in_use)


@reads_result
@extend_schema(methods=["POST"], request=CascadeSerializer, responses=STARTED)
@api_view(["GET", "POST"])
@project_view(Role.OWNER)
def cascade(request: Request, member: Member) -> Response:
    """Put quick models in front of the project's, with a bound on the error that they add."""
    if request.method == "POST":
        given = validated(CascadeSerializer, request, user=member.user)
        return started(start_cascade(member.project, **given))
    built = cascade_of(member.project)
    return _result(member, describe_cascade(built) if built else None)


@reads_result
@extend_schema(methods=["POST"], request=GuardSerializer, responses=STARTED)
@api_view(["GET", "POST"])
@parser_classes([MultiPartParser])
@project_view(Role.OWNER)
def guard(request: Request, member: Member) -> Response:
    """Work out when to switch to a safe fallback, from a file of logged episodes."""
    if request.method == "POST":
        given = validated(GuardSerializer, request)
        options = EpisodeOptions.of(given)
        job = start_guard(member.project, member.user, given["file"], options, given["xi"], given["delta"])
        return started(job)
    latest = Guard.objects.filter(project=member.project).order_by("-pk").first()
    return _result(member, latest.report | {"file": latest.file_name} if latest else None)


def _result(member: Member, result: dict | None) -> Response:
    return Response({"result": result, "jobs": noteworthy(member.project.subject)})
