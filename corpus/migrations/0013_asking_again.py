from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0012_groups_as_a_source"),
    ]

    operations = [
        migrations.AddField(
            model_name="label",
            name="ask_again",
            field=models.JSONField(
                blank=True, default=list, help_text="Origins of work that it may apply to."
            ),
        ),
        migrations.AddField(
            model_name="label",
            name="split_from",
            field=models.PositiveIntegerField(
                blank=True, help_text="Only that label's work, then.", null=True
            ),
        ),
    ]
