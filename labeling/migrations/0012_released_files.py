from typing import Any

from django.db import migrations
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce


def note_files(apps: Any, schema_editor: Any) -> None:
    """A release of today's export holds every file. Which files an older one holds was not recorded."""
    files = apps.get_model("corpus", "SourceFile").objects.filter(project=OuterRef("project"), stored__gt=0)
    current = apps.get_model("labeling", "Release").objects.filter(revision=F("project__revision"))
    current.update(last_file_id=Coalesce(Subquery(files.order_by("-pk").values("pk")[:1]), 0))


class Migration(migrations.Migration):
    dependencies = [("labeling", "0011_batches")]

    operations = [migrations.RunPython(note_files, migrations.RunPython.noop)]
