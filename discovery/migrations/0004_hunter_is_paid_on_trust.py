from typing import Any

from django.db import migrations, models


def keep_terms(apps: Any, schema_editor: Any) -> None:
    """Workers keep the terms that they consented to, and so all that they have earned."""
    apps.get_model("discovery", "Hunter").objects.exclude(worker__source="team").update(is_paid_on_trust=True)


class Migration(migrations.Migration):
    dependencies = [
        ("discovery", "0003_refusals_and_checks"),
    ]

    operations = [
        migrations.AddField(
            model_name="hunter",
            name="is_paid_on_trust",
            field=models.BooleanField(
                default=False,
                help_text="Consented when rejections and votes needed no check, nor edits an owner.",
            ),
        ),
        migrations.RunPython(keep_terms, migrations.RunPython.noop),
    ]
