"""A connection's form, with a field for each setting of its kind."""

from typing import Any, Literal, get_args, get_origin

from django import forms
from django.http import HttpRequest
from django.views.decorators.debug import sensitive_variables
from pydantic.fields import FieldInfo

from runs.connections import services
from runs.connections.kinds import find_kind
from runs.connections.models import Connection
from workflows.blocks.base import LONG_TEXT

SETTING = "setting_"


class ConnectionForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What blocks will call it.")
    url = forms.CharField(label="URL", max_length=services.MAX_URL)
    secret = forms.CharField(
        label="Key or token",
        required=False,
        max_length=services.MAX_SECRET,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),  # which never sends its value back
        help_text="It is stored encrypted and not shown again.",
    )
    drop_secret = forms.BooleanField(label="Remove the stored secret", required=False)

    def __init__(self, request: HttpRequest, connection: Connection) -> None:
        self._connection, self.kind = connection, find_kind(connection.kind)
        initial = {name: getattr(connection, name) for name in ("url", "allow_private", "is_open_to_all")}
        initial |= {SETTING + name: value for name, value in connection.settings.items()}
        super().__init__(request.POST if request.method == "POST" else None, initial=initial, label_suffix="")
        for name, declared in self.kind.Settings.model_fields.items():
            self.fields[SETTING + name] = _field_for(name, declared)
        if connection.pk:
            del self.fields["name"]
        if connection.has_secret:
            self.fields["secret"].help_text = "Leave it empty to keep the stored one. A new URL needs it again."
        if self.kind.needs_secret or not connection.has_secret:
            del self.fields["drop_secret"]
        if request.user.is_superuser:
            label = "Let it reach this server's private networks, and use plain http"
            self.fields["allow_private"] = forms.BooleanField(label=label, required=False)
        if connection.project_id is None:
            self.fields["is_open_to_all"] = forms.BooleanField(
                label="Open to projects that no administrator has approved",
                required=False,
                help_text="Anybody with an account can make a project. Tick this only where use costs nothing.",
            )

    @sensitive_variables()
    def save(self, *, by: Any) -> Connection:
        given, connection = dict(self.cleaned_data), self._connection
        settings = {name: given.pop(SETTING + name) for name in self.kind.Settings.model_fields}
        given["settings"] = {name: value for name, value in settings.items() if value != ""}
        is_dropped = given.pop("drop_secret", False)
        given["secret"] = given["secret"] or ("" if is_dropped else None)
        if connection.pk:
            return services.change_connection(connection, by=by, **given)
        return services.add_connection(kind=connection.kind, project=connection.project, by=by, **given)


def _field_for(name: str, declared: FieldInfo) -> forms.Field:
    """The kind's own model checks the value."""
    shared: dict[str, Any] = {
        "label": declared.title or name.replace("_", " ").capitalize(),
        "help_text": (declared.description or "").replace("`", ""),
        "initial": None if declared.is_required() else declared.get_default(call_default_factory=True),
    }
    if declared.annotation is bool:
        return forms.BooleanField(required=False, **shared)
    if get_origin(declared.annotation) is Literal:
        return forms.ChoiceField(choices=[(each, each) for each in get_args(declared.annotation)], **shared)
    if declared.json_schema_extra == LONG_TEXT:
        return forms.CharField(required=declared.is_required(), widget=forms.Textarea({"rows": 4}), **shared)
    return forms.CharField(required=declared.is_required(), max_length=500, **shared)
