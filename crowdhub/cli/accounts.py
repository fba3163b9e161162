"""`reset-password`."""

import typer
from django.contrib.auth.models import User

from crowdhub.accounts import recovery
from workflows.errors import Refusal, suggest


def print_reset_link(username: str) -> None:
    if not (user := User.objects.filter(username=username).first()):
        names = User.objects.values_list("username", flat=True)
        raise Refusal(f"There is no account “{username}”. {suggest(username, names)}")
    link = recovery.issue_reset_link(user)
    typer.echo(f"{user} can choose a new password within {recovery.HOURS} hours, with this one-time link:\n  {link}")
