"""The owner's routes: import, predict and export."""

import json
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile
from django.http.response import HttpResponseBase
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus import uploads
from corpus.access import membership, project_view, require_creator, signed_in
from corpus.api import validated
from corpus.formats import READERS, ReadOptions
from corpus.forms import EncoderField
from corpus.importing import ImportOptions, import_files, prepare_project
from corpus.models import Member, Project, Role, Task
from corpus.previewing import preview
from corpus.projects import add_owner
from inference.models import current_model
from jobs.errors import Conflict, Refusal
from jobs.queue import ask
from labeling.pacing import keep_moving
from labeling.views.exports import export_response

# A larger file is imported by a worker, so that the request need not wait for it.
IMPORTED_AT_ONCE_BYTES = 2_000_000
MOST_TEXTS = 1000
MOST_CHARACTERS = 200_000


class ImportSerializer(serializers.Serializer):
    file = serializers.FileField(required=False)
    documents = serializers.ListField(child=serializers.DictField(), required=False, allow_empty=False)
    labels = serializers.ListField(child=serializers.CharField(), default=list)
    format = serializers.ChoiceField(list(READERS), default=None)
    text_column = serializers.CharField(default=None)
    label_column = serializers.CharField(default=None)
    encoding = serializers.CharField(default=None)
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
            *(given.pop(name) for name in ("format", "text_column", "label_column", "encoding"))
        )
        return {
            "field": field,
            "file": file,
            "options": ImportOptions(read, **given),
        }


class PredictSerializer(serializers.Serializer):
    texts = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False), allow_empty=False, max_length=MOST_TEXTS
    )
    explain = serializers.BooleanField(default=False)

    def validate_texts(self, texts: list[str]) -> list[str]:
        if sum(map(len, texts)) > MOST_CHARACTERS:
            raise serializers.ValidationError(f"The limit is {MOST_CHARACTERS:,} characters a request.")
        return texts


@api_view(["POST"])
def import_documents(request: Request, name: str) -> Response:
    user = signed_in(request)
    if is_new := not Project.objects.filter(name=name).exists():
        require_creator(user)
    project = Project(name=name) if is_new else membership(user, name, Role.OWNER).project
    given = validated(ImportSerializer, request, user=user)
    options, upload = given["options"], uploads.receive(user, given["file"], None)
    is_small = upload.file.size <= IMPORTED_AT_ONCE_BYTES
    try:
        if is_small:
            imported = import_files(project, [(Path(upload.file.path), upload.name)], options)
        else:
            prepare_project(project, [preview(upload, options.read).survey], options)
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


@api_view(["POST"])
@project_view(Role.OWNER)
def predict(request: Request, member: Member) -> Response:
    given = validated(PredictSerializer, request)
    if current_model(member.project) is None:
        raise Conflict("This project has no model yet.")
    return Response(
        {"predictions": ask("inference.predicting.predict_texts", {"project_id": member.project.pk, **given})}
    )


@api_view(["GET"])
@project_view(Role.OWNER)
def export(request: Request, member: Member) -> HttpResponseBase:
    return export_response(member.project, request.query_params.get("format", "jsonl"))
