from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('runs', '0004_retention'),
    ]

    operations = [
        migrations.AlterField(
            model_name='attempt',
            name='result',
            field=models.CharField(choices=[('finished', 'Finished'), ('failed', 'Failed'), ('cancelled', 'Cancelled'), ('lost', 'Lost with its process')], max_length=12),
        ),
    ]
