"""Machines that share a database must share its secret key."""

from django.conf import settings

from workflows.errors import Refusal
from workflows.keys import key_fingerprint
from workflows.models import Setting

FINGERPRINT = "secret key's fingerprint"


def require_same_key() -> None:
    """With another key, a machine would sign people out, reject participants' pages and misread stored secrets."""
    known, _ = Setting.objects.get_or_create(name=FINGERPRINT, defaults={"value": key_fingerprint()})
    if known.value != key_fingerprint():
        raise Refusal(
            "This machine's secret key is not the one that the database is used with. Copy the file secret_key from"
            f" the first machine's home to {settings.HOME}, or set CROWDHUB_SECRET_KEY to its text. If that key is"
            " lost for good, run `crowdhub adopt-key`."
        )


def adopt_key() -> None:
    Setting.objects.update_or_create(name=FINGERPRINT, defaults={"value": key_fingerprint()})
