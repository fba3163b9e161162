import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('crowd', '0006_list_indexes'),
        ('model', '0001_initial'),
    ]

    operations = [
        migrations.AlterField(
            model_name='exchange',
            name='tally',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='exchanges', to='model.tally'),
        ),
        migrations.AddIndex(
            model_name='exchange',
            index=models.Index(fields=['tally', 'id', 'outcome', 'was_given_up'], name='exchanges_in_order'),
        ),
    ]
