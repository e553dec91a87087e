"""A prepared query leans on Django's internals, so it is checked against the ordinary one."""

from datetime import timedelta

from django.db.models import Count, DateTimeField, Exists, OuterRef, TextField
from django.db.models.sql.compiler import SQLCompiler
from django.utils import timezone

from corpus.models import Label, Sentence
from corpus.prepared import Prepared, Slot


def sentences(name, before):
    return (
        Sentence.objects.select_related("document", "project")
        .defer("project__guidelines")
        .filter(Exists(Label.objects.filter(project=OuterRef("project"))), document__key__in=["1", "2"])
        .filter(project__name=name, project__created_at__lt=before)
        .annotate(files=Count("project__files"))
        .order_by("-pk")
    )


def described(rows):
    return [(row.pk, row.offsets, row.document.meta, row.project.created_at, row.files) for row in rows]


def test_it_gives_what_a_queryset_gives_in_one_query(make_project, django_assert_num_queries):
    for name in ("one", "two"):
        make_project([f"{name} sings", "Ada ran", "Bo sat"], ["PER"], name=name)
    prepared = Prepared(lambda: sentences(Slot("name", TextField()), Slot("before", DateTimeField())))
    now = timezone.now()
    cases = [("one", now, 2), ("two", now, 2), ("two", now - timedelta(days=1), 0), ("' OR 1=1 --", now, 0)]
    for name, before, count in cases:
        expected = described(sentences(name, before))
        with django_assert_num_queries(1):
            assert described(prepared(name=name, before=before)) == expected
        assert len(expected) == count


def test_it_is_compiled_only_once(make_project, monkeypatch):
    project = make_project(["Ada ran"], ["PER"])
    labels = Prepared(lambda: Label.objects.filter(project=Slot("project")))
    first = labels(project=project.pk)
    monkeypatch.delattr(SQLCompiler, "as_sql")
    again = labels(project=project.pk)
    monkeypatch.undo()
    assert again == first != []
    assert again[0] is not first[0]
