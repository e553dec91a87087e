from django.apps.registry import Apps
from django.db import migrations

MOVED = {
    "labeling.advancing.advance": "labeling.rounds.advancing.advance",
    "labeling.certifying.issue": "labeling.audits.certifying.issue",
    "labeling.explaining.explain": "labeling.rounds.explaining.explain",
    "labeling.history.withdraw_person": "labeling.answers.withdrawing.withdraw_person",
}


def follow_the_functions(apps: Apps, schema_editor: object) -> None:
    """A job names its function, and one that was waiting or has failed must still find it."""
    for old, new in MOVED.items():
        apps.get_model("jobs", "Job").objects.filter(function=old).update(function=new)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial"), ("labeling", "0002_teams")]

    operations = [migrations.RunPython(follow_the_functions, migrations.RunPython.noop)]
