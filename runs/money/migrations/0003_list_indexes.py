from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('money', '0002_append_only'),
    ]

    operations = [
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['root_id', 'participant', 'currency', 'amount'], name='run_ledger_by_participant'),
        ),
    ]
