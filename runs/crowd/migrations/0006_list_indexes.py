import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('crowd', '0005_gradual_recount'),
    ]

    operations = [
        migrations.AlterField(
            model_name='answer',
            name='job',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='crowd.job'),
        ),
        migrations.AddIndex(
            model_name='answer',
            index=models.Index(fields=['job', 'id', 'status'], name='answers_in_order'),
        ),
    ]
