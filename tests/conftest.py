import json
from itertools import count

import pytest
from django.contrib.auth.models import User

from corpus.importing import ImportOptions, import_files
from corpus.labels import add_labels
from corpus.models import Project, Role
from inference.core.defaults import SMALL_ENCODER


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    """Project ids repeat from test to test, so each gets its own folder. Vectors are shared."""
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner")


@pytest.fixture
def jsonl(tmp_path):
    """Write rows (dicts, or bare texts) to a new JSON Lines file."""
    numbers = count(1)

    def write(rows):
        path = tmp_path / f"rows-{next(numbers)}.jsonl"
        lines = (json.dumps({"text": row} if isinstance(row, str) else row) + "\n" for row in rows)
        path.write_text("".join(lines), encoding="utf-8")
        return path

    return write


@pytest.fixture
def make_project(owner, jsonl):
    """Import rows into a project that `owner` owns. Other keywords are ImportOptions."""

    def make(rows, labels=(), name="test", **options):
        path = jsonl(rows)
        project = Project.objects.filter(name=name).first() or Project(name=name)
        import_files(project, [(path, path.name)], ImportOptions(**{"encoder": SMALL_ENCODER} | options))
        add_labels(project, labels)
        project.members.get_or_create(user=owner, role=Role.OWNER)
        return project

    return make


@pytest.fixture
def make_member(db):
    def make(project, name, role=Role.ANNOTATOR):
        user = User.objects.create_user(name)
        project.members.create(user=user, role=role)
        return user

    return make
