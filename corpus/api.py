"""What every API route shares."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import exception_handler

from jobs.errors import Conflict, Refusal, Unavailable

STATUS_OF_REFUSAL = {Conflict: 409, Unavailable: 503}


def explain_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        return Response({"detail": str(error)}, STATUS_OF_REFUSAL.get(type(error), 400))
    if isinstance(error, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        return Response({"detail": f"The limit is {limit:,} bytes of JSON a request."}, 413)
    if isinstance(error, RecursionError):
        return Response({"detail": "The JSON is nested too deeply."}, 400)
    return exception_handler(error, context)


def validated(serializer_class: type[Serializer], request: Request, **context: Any) -> dict[str, Any]:
    serializer = serializer_class(data=request.data, context=context)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data
