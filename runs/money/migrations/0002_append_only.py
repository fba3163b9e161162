from django.db import migrations

from runs.money import guard


class Migration(migrations.Migration):
    dependencies = [("money", "0001_initial")]

    operations = [
        migrations.RunPython(
            lambda apps, editor: guard.install(editor.connection), lambda apps, editor: guard.remove(editor.connection)
        )
    ]
