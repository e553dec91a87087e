"""The owner's routes: import and export."""

import json
from typing import Any

from django.core.files.base import ContentFile
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus import uploads
from corpus.access import membership, project_view, require_creator, signed_in
from corpus.api import validated
from corpus.formats import READERS, WRITERS, ReadOptions
from corpus.forms import EncoderField
from corpus.importing import ImportOptions, import_files, prepare_project
from corpus.models import NAME_RULE, Member, Project, Role, Task
from corpus.previewing import preview
from corpus.projects import add_owner
from jobs.errors import Refusal
from labeling.queue.pacing import keep_moving
from labeling.views.exports import CERTIFICATE, PREDICTIONS, export_response

# A larger file is imported by a worker, so that the request need not wait for it.
IMPORTED_AT_ONCE_BYTES = 2_000_000


class ImportSerializer(serializers.Serializer):
    file = serializers.FileField(required=False)
    documents = serializers.ListField(child=serializers.DictField(), required=False, allow_empty=False)
    labels = serializers.ListField(child=serializers.CharField(), default=list)
    format = serializers.ChoiceField(list(READERS), default=None)
    text_column = serializers.CharField(default=None)
    label_column = serializers.CharField(default=None)
    encoding = serializers.CharField(default=None)
    tag_names = serializers.ListField(child=serializers.CharField(), default=list)
    multilabel = serializers.BooleanField(default=False)
    task = serializers.ChoiceField(Task.values, default=None)
    background = serializers.CharField(default=None)
    encoder = serializers.CharField(default=None)
    unlabeled = serializers.BooleanField(default=False)
    document_labels_only = serializers.BooleanField(default=False)

    def validate_encoder(self, name: str | None) -> str | None:
        return EncoderField(self.context["user"]).clean(name) or None

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if ("file" in given) == ("documents" in given):
            raise serializers.ValidationError({"file": ["Give either a file or a list of documents."]})
        field = "file" if "file" in given else "documents"
        file = given.pop(field)
        if field == "documents":
            file = ContentFile(
                "".join(json.dumps(row) + "\n" for row in file).encode(), name="documents.jsonl"
            )
        read = ReadOptions(
            *(given.pop(name) for name in ("format", "text_column", "label_column", "encoding", "tag_names"))
        )
        return {
            "field": field,
            "file": file,
            "options": ImportOptions(read, **given),
        }


class ImportedSerializer(serializers.Serializer):
    documents = serializers.IntegerField()
    notes = serializers.ListField(child=serializers.CharField())


class ImportJobSerializer(serializers.Serializer):
    job = serializers.IntegerField(allow_null=True)


@extend_schema(
    request=ImportSerializer, responses={201: ImportedSerializer, 202: ImportJobSerializer}, tags=["files"]
)
@api_view(["POST"])
def import_documents(request: Request, name: str) -> Response:
    """Add a file or a list of documents, and create the project if it is new. A large file becomes a job."""
    user = signed_in(request)
    if not NAME_RULE.regex.match(name):  # type: ignore[union-attr]
        raise Refusal(str(NAME_RULE.message))
    if is_new := not Project.objects.filter(name=name).exists():
        require_creator(user)
    project = Project(name=name) if is_new else membership(user, name, Role.OWNER).project
    given = validated(ImportSerializer, request, user=user)
    options, upload = given["options"], uploads.receive(user, given["file"], None)
    is_small = given["file"].size <= IMPORTED_AT_ONCE_BYTES
    try:
        if is_small:
            imported = import_files(project, [(uploads.local_copy(upload), upload.name)], options)
        else:
            prepare_project(project, [preview(upload, options.reading_for(project)).survey], options)
    except Refusal as refusal:
        uploads.discard(upload)
        raise serializers.ValidationError({given["field"]: [str(refusal)]}) from None
    add_owner(project, user)
    if not is_small:
        job = uploads.start_import(upload, project, options)
        return Response({"job": job and job.pk}, 202)
    uploads.discard(upload)
    keep_moving(project)
    return Response({"documents": imported.documents, "notes": imported.notes}, 201)


@extend_schema(
    parameters=[OpenApiParameter("format", str, enum=[*WRITERS, PREDICTIONS, CERTIFICATE], default="jsonl")],
    responses={(200, "*/*"): OpenApiTypes.BINARY},
    tags=["files"],
)
@api_view(["GET"])
@project_view(Role.OWNER)
def export(request: Request, member: Member) -> HttpResponseBase:
    """Every document in import order, or the predictions or the certificate."""
    return export_response(member.project, request.query_params.get("format", "jsonl"))
