from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('crowd', '0002_platforms'),
    ]

    operations = [
        migrations.AddField(
            model_name='demand',
            name='votes',
            field=models.PositiveIntegerField(help_text='Wanted so far, where they are adaptive.', null=True),
        ),
        migrations.AddField(
            model_name='order',
            name='items',
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='order',
            name='least_votes',
            field=models.PositiveIntegerField(help_text='Set only where they are adaptive.', null=True),
        ),
        migrations.AddField(
            model_name='order',
            name='looked_at',
            field=models.PositiveIntegerField(default=0, help_text='Its changes, when adaptive votes were last weighed.'),
        ),
        migrations.AddField(
            model_name='order',
            name='rounds',
            field=models.PositiveIntegerField(default=0, help_text='Of adaptive votes, that a rehearsal has played.'),
        ),
        migrations.AlterField(
            model_name='order',
            name='votes',
            field=models.PositiveIntegerField(help_text='For each item; the most, where they are adaptive.'),
        ),
        migrations.RunSQL("UPDATE crowd_order SET items = total / votes", migrations.RunSQL.noop),
    ]
