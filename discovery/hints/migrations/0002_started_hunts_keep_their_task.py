"""A hunt's task is fixed when it starts, so those that had started get hints only if an owner asks."""

from typing import Any

from django.db import migrations


def turn_hints_off(apps: Any, schema_editor: Any) -> None:
    database, assistance = schema_editor.connection.alias, apps.get_model("hints", "Assistance")
    started = (
        apps.get_model("discovery", "Hunt").objects.using(database).filter(state__in=["running", "finished"])
    )
    assistance.objects.using(database).bulk_create(
        assistance(hunt_id=pk, is_on=False) for pk in started.values_list("pk", flat=True)
    )


class Migration(migrations.Migration):
    dependencies = [("hints", "0001_initial")]

    operations = [migrations.RunPython(turn_hints_off, migrations.RunPython.noop)]
