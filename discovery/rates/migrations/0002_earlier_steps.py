from typing import Any

from django.db import migrations


def give_turns(apps: Any, schema_editor: Any) -> None:
    """The steps that hunts had taken were all chosen on purpose."""
    Step, Turn = apps.get_model("discovery", "Step"), apps.get_model("rates", "Turn")
    database = schema_editor.connection.alias
    steps = Step.objects.using(database).exclude(taken=None).order_by("pk").values_list("hunt", "taken")
    turns = [Turn(hunt_id=hunt, number=number) for hunt, number in steps]
    Turn.objects.using(database).bulk_create(turns, batch_size=2000)


class Migration(migrations.Migration):
    dependencies = [("rates", "0001_initial")]
    operations = [migrations.RunPython(give_turns, migrations.RunPython.noop)]
