"""Forms that check a password, within the limits on guessing."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.models import User
from django.http import HttpRequest

from crowdhub.accounts import guessing, throttles
from crowdhub.accounts.throttles import TooManyTries

THROTTLED = "throttled"


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        limits = guessing.password_limits(self.request, self.cleaned_data["username"])
        try:
            throttles.take(limits)
        except TooManyTries as refusal:
            text = f"{refusal} A link that resets your password works at once."
            raise forms.ValidationError(text, THROTTLED) from None
        cleaned = super().clean()
        throttles.give_back(limits)
        return cleaned


def _require_password(user: User, password: str) -> str:
    try:
        if not guessing.is_own_password(user, password):
            raise forms.ValidationError("That is not your password. Enter it again.")
    except TooManyTries as refusal:
        raise forms.ValidationError(str(refusal), THROTTLED) from None
    return password


class ChangePasswordForm(PasswordChangeForm):
    def clean_old_password(self) -> str:
        return _require_password(self.user, self.cleaned_data["old_password"])


class ConfirmedForm(forms.Form):
    """Adds a way into the account, for which an open session is not enough."""

    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.user = user
        if not user.has_usable_password():
            del self.fields["password"]

    def clean_password(self) -> str:
        return _require_password(self.user, self.cleaned_data["password"])


class AddressForm(forms.Form):
    address = forms.EmailField(label="E-mail address", max_length=254, label_suffix="")


class NewAddressForm(AddressForm, ConfirmedForm):
    field_order = ["address"]
