from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0010_whole_documents"),
        ("labeling", "0010_whole_documents"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="ticket",
            name="check_is_blind",
        ),
        migrations.RemoveField(
            model_name="round",
            name="drifted_files",
        ),
        migrations.AddField(
            model_name="release",
            name="last_file_id",
            field=models.BigIntegerField(default=0, help_text="It holds this file and every earlier one."),
        ),
        migrations.AddField(
            model_name="ticket",
            name="lacks_label",
            field=models.BooleanField(default=False, help_text="One was added since it was handed out."),
        ),
        migrations.AlterField(
            model_name="answer",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("support", "Support"),
                    ("review", "Review"),
                    ("recheck", "Recheck"),
                    ("correction", "Correction"),
                    ("calibration", "Calibration"),
                    ("repeat", "Repeat"),
                    ("audit", "Audit"),
                    ("second", "Second"),
                    ("batch", "Batch"),
                    ("assigned", "Assigned"),
                    ("bulk", "Bulk"),
                    ("gold", "Gold"),
                    ("adjudication", "Adjudication"),
                    ("combined", "Combined"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("support", "Support"),
                    ("review", "Review"),
                    ("recheck", "Recheck"),
                    ("correction", "Correction"),
                    ("calibration", "Calibration"),
                    ("repeat", "Repeat"),
                    ("audit", "Audit"),
                    ("second", "Second"),
                    ("batch", "Batch"),
                    ("assigned", "Assigned"),
                    ("bulk", "Bulk"),
                    ("gold", "Gold"),
                    ("adjudication", "Adjudication"),
                    ("combined", "Combined"),
                ],
                max_length=12,
            ),
        ),
        migrations.AddConstraint(
            model_name="ticket",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("is_led", False),
                    models.Q(
                        ("purpose__in", ("calibration", "repeat", "audit", "second", "batch", "gold")),
                        _negated=True,
                    ),
                    _connector="OR",
                ),
                name="check_is_blind",
            ),
        ),
    ]
