"""The ONNX export's page and API routes."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.functional import SimpleLazyObject
from django.views.decorators.http import require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus import storage
from corpus.access import project_view
from corpus.models import Member, Project, Role
from corpus.pages import refusal_as_message
from inference.kinds import KINDS
from inference.models import current_model
from inference.onnx.exports import export_name, latest_export, start_export
from inference.pages import STARTED, latest_result, model_tab, reads_result, started


@project_view(Role.OWNER)
def onnx_page(request: HttpRequest, member: Member) -> HttpResponse:
    if request.method == "POST":
        with refusal_as_message(request):
            start_export(member.project)
        return redirect(request.path)
    model = current_model(member.project)
    return model_tab(
        request,
        member,
        "inference/onnx.html",
        model=model,
        model_kind=model and KINDS[model.kind],
        # Read as the page is drawn, after its jobs, so that one that ends in between is not missed.
        export=SimpleLazyObject(lambda: latest_export(member.project)),
    )


@project_view(Role.OWNER)
@require_safe
def download(request: HttpRequest, member: Member) -> HttpResponseBase:
    return _zip_of(member.project)


@reads_result
@extend_schema(methods=["POST"], request=None, responses=STARTED)
@api_view(["GET", "POST"])
@project_view(Role.OWNER)
def onnx_api(request: Request, member: Member) -> Response:
    """Export the newest model to ONNX, or see which model was exported last."""
    if request.method == "POST":
        return started(start_export(member.project))
    response = latest_result(member, None)  # jobs first, so that one that ends in between is not missed
    if export := latest_export(member.project):
        response.data["result"] = {"model": export.version, "made_at": export.made_at}
    return response


@extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
@api_view(["GET"])
@project_view(Role.OWNER)
def file_api(request: Request, member: Member) -> HttpResponseBase:
    """The last ONNX export, as a zip."""
    return _zip_of(member.project)


def _zip_of(project: Project) -> FileResponse:
    if not (export := latest_export(project)):
        raise Http404("There is no ONNX export. Make one first.")
    name = f"{export_name(project, export.version)}.zip"
    return FileResponse(storage.fetch(export.path).open("rb"), as_attachment=True, filename=name)
