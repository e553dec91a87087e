import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("corpus", "0010_whole_documents"),
    ]

    operations = [
        migrations.CreateModel(
            name="FileBatch",
            fields=[
                (
                    "file",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="batch",
                        serialize=False,
                        to="corpus.sourcefile",
                    ),
                ),
                (
                    "task",
                    models.CharField(
                        help_text="The codes of its draws mean nothing in another.", max_length=10
                    ),
                ),
                (
                    "subject",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("predictions", "Its imported predictions"),
                            ("labels", "Its imported labels"),
                            ("model", "Leadline’s model, before it learnt from this batch"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "population",
                    models.PositiveIntegerField(default=0, help_text="Sentences that the subject speaks of."),
                ),
                (
                    "draws",
                    models.JSONField(
                        default=list, help_text="[sentence id, the subject's codes], in random order."
                    ),
                ),
                (
                    "wanted",
                    models.PositiveIntegerField(
                        default=0, help_text="How many of them people are asked for."
                    ),
                ),
                ("is_searched", models.BooleanField(default=False, help_text="For new topics.")),
                (
                    "last_answer_id",
                    models.BigIntegerField(help_text="When it was measured. Null asks for that.", null=True),
                ),
                ("measured_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("labels_version", models.BigIntegerField(default=0)),
                ("checked", models.PositiveIntegerField(default=0, help_text="Draws settled with no gap.")),
                ("right", models.PositiveIntegerField(default=0)),
                (
                    "answered",
                    models.PositiveIntegerField(
                        default=0, help_text="Those draws, less any that were skipped."
                    ),
                ),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                (
                    "floor",
                    models.FloatField(
                        help_text="The least accuracy that earlier text is likely to have.", null=True
                    ),
                ),
                ("alarmed_at", models.DateTimeField(null=True)),
                (
                    "is_dismissed",
                    models.BooleanField(default=False, help_text="Home no longer shows its alarm."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="file_batches",
                        to="corpus.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "documents",
                    models.JSONField(
                        help_text="Their ids, the most typical first. Some may have been removed."
                    ),
                ),
                ("is_dismissed", models.BooleanField(default=False)),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="topics",
                        to="batches.filebatch",
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        help_text="Made of it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="corpus.label",
                    ),
                ),
            ],
        ),
    ]
