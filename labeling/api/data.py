"""The owner's routes: import, export and removal."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from typing import Any

from django.conf import settings
from django.core.files.base import ContentFile, File
from django.http import Http404
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus import uploads
from corpus.access import membership, project_view, require_creator, signed_in
from corpus.api import MOST_FAULTS, BadField, validated
from corpus.formats import READERS, WRITERS
from corpus.forms import EncoderField
from corpus.import_form import preview
from corpus.importing import ImportOptions, import_at_once
from corpus.models import NAME_RULE, Member, Project, Role, Task
from corpus.opinions import MOST_SOURCES
from corpus.option_names import for_api
from corpus.receipts import Answer, Sending
from corpus.survey import TAGS_PER_LABEL, Overflow
from inference.pages import started
from jobs.errors import Conflict, Refusal, Unavailable
from labeling import removing
from labeling.queue.pacing import keep_moving
from labeling.views.exports import BESIDES, export_response

# A larger file is imported by a worker, so that the request need not wait for it.
IMPORTED_AT_ONCE_BYTES = 2_000_000
KEY_HEADER = "Idempotency-Key"
MOST_NAMES = TAGS_PER_LABEL * settings.MAX_LABELS


class ImportSerializer(serializers.Serializer):
    file = serializers.FileField(required=False, help_text="In any format that Leadline reads.")
    documents = serializers.ListField(
        child=serializers.DictField(), required=False, allow_empty=False, help_text="Rows that have a `text`."
    )
    name = serializers.CharField(
        default=None, max_length=255, help_text="What to call the imported file, in place of its own name."
    )
    labels = serializers.ListField(
        child=serializers.CharField(), default=list, max_length=MOST_NAMES, help_text="Names to add."
    )
    format = serializers.ChoiceField(list(READERS), default=None)
    text_column = serializers.CharField(default=None)
    label_column = serializers.CharField(default=None, allow_blank=True, help_text="Empty reads no labels.")
    encoding = serializers.CharField(default=None)
    tag_names = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        max_length=MOST_NAMES,
        help_text="For labels that are numbers, from 0 on.",
    )
    multilabel = serializers.BooleanField(default=False, help_text="A document can carry several labels.")
    task = serializers.ChoiceField(
        Task.values, default=None, help_text="With no labels, the default is words."
    )
    background = serializers.CharField(default=None, help_text="The label that means “nothing here”.")
    encoder = serializers.CharField(default=None, help_text="A Hugging Face model's name.")
    unlabeled = serializers.BooleanField(default=False, help_text="Keep label names, and drop the labels.")
    check_labels = serializers.BooleanField(
        default=False, help_text="The labels are opinions, to be mended and certified."
    )
    opinion_columns = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        max_length=MOST_SOURCES,
        help_text="Further labels, from models or vendors.",
    )
    document_labels_only = serializers.BooleanField(
        default=False, help_text="Keep only whether each sentence has a word that is not background."
    )

    def validate_name(self, name: str | None) -> str | None:
        if name and (not name.isprintable() or "/" in name or "\\" in name or not name.strip(".")):
            raise serializers.ValidationError("This names a file, so it can have no slash and no line break.")
        return name

    def validate_encoder(self, name: str | None) -> str | None:
        return EncoderField(self.context["user"]).clean(name) or None

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        # A misspelt option would otherwise import the wrong thing, and say nothing.
        if unknown := self.initial_data.keys() - self.fields.keys():
            raise serializers.ValidationError(
                dict.fromkeys(islice(unknown, MOST_FAULTS), "There is no such option.")
            )
        if ("file" in given) == ("documents" in given):
            raise serializers.ValidationError({"file": ["Give either a file or a list of documents."]})
        return given


class ImportedSerializer(serializers.Serializer):
    documents = serializers.IntegerField(help_text="How many are new.")
    resent = serializers.IntegerField(help_text="Rows for documents that the project had already.")
    file = serializers.IntegerField(allow_null=True, help_text="Its id, unless it was imported before.")
    notes = serializers.ListField(child=serializers.CharField())


class ImportJobSerializer(serializers.Serializer):
    job = serializers.IntegerField(allow_null=True)


@extend_schema(
    request=ImportSerializer,
    parameters=[
        OpenApiParameter(
            KEY_HEADER, str, "header", description="A request that repeats this gets the first one's answer."
        )
    ],
    responses={201: ImportedSerializer, 202: ImportJobSerializer},
    tags=["files"],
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
    options, file = ImportOptions.of(given), given.get("file") or _as_file(given["documents"])
    if given["name"]:
        file = File(file, given["name"])
    key = request.headers.get(KEY_HEADER, "")
    sending = Sending(user, key, key and _digest(name, file, options))
    answer = sending.earlier_answer()
    try:
        answer = answer or _import(project, sending, file, options)
    except (Conflict, Unavailable):
        raise
    except Refusal as refusal:
        raise BadField("file" if "file" in given else "documents", for_api(str(refusal))) from None
    return Response(answer, 202) if "job" in answer else Response(uploads.for_sender(answer), 201)


def _as_file(documents: list[dict[str, Any]]) -> File:
    return ContentFile("".join(json.dumps(row) + "\n" for row in documents).encode(), name="documents.jsonl")


def _digest(name: str, file: File, options: ImportOptions) -> str:
    digest = hashlib.sha256(json.dumps([name, file.name, asdict(options)]).encode())
    for chunk in file.chunks():
        digest.update(chunk)
    return digest.hexdigest()


def _import(project: Project, sending: Sending, file: File, options: ImportOptions) -> Answer:
    if file.size <= IMPORTED_AT_ONCE_BYTES:
        with suppress(Overflow), uploads.on_disk(file) as (path, name):
            answer = import_at_once(project, sending, path, name, options)
            if project.pk:  # it has none if a twin of this request has made the project
                keep_moving(project)
            return answer
    upload = uploads.receive(sending.user, file, None)
    try:
        start = preview(upload, options.reading_for(project)).survey

        def accept() -> Answer:
            job = uploads.accept(upload, project, start, options)
            return {"job": job and job.pk}

        answer = sending.once(project, accept)
    except Exception:
        uploads.discard(upload)
        raise
    if upload.project is None:  # the twin's copy is the one that is imported
        uploads.discard(upload)
    return answer


@extend_schema(
    parameters=[OpenApiParameter("format", str, enum=[*WRITERS, *BESIDES], default="jsonl")],
    responses={(200, "*/*"): OpenApiTypes.BINARY},
    tags=["files"],
)
@api_view(["GET"])
@project_view(Role.OWNER)
def export(request: Request, member: Member) -> HttpResponseBase:
    """Every document in import order, or the predictions, the certificate or the changed labels."""
    return export_response(member.project, request.query_params.get("format", "jsonl"))


@extend_schema(responses={204: None}, tags=["files"])
@api_view(["DELETE"])
@project_view(Role.OWNER)
def remove_document(request: Request, member: Member, key: str) -> Response:
    """Remove a document and its answers. Any audit ends, and releases keep the text until deleted."""
    if (found := removing.find_document(member.project, key)) is None:
        raise Http404("There is no such document.")
    removing.remove_document(found)
    return Response(status=204)


@extend_schema(responses={204: None, 202: ImportJobSerializer}, tags=["files"])
@api_view(["DELETE"])
@project_view(Role.OWNER)
def remove_file(request: Request, member: Member, file_id: int) -> Response:
    """Remove a file's documents, and withdraw the labels that it gave to others. A large one is a job."""
    found = get_object_or_404(member.project.files, pk=file_id)
    job = removing.start_removing(found)
    return started(job) if removing.is_large(found) else Response(status=204)
