from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import NON_FIELD_ERRORS
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from crowdhub.accounts import links, tokens
from crowdhub.accounts.forms import THROTTLED, ChangePasswordForm, SignInForm, posted
from crowdhub.accounts.models import ApiToken
from workflows.access import sign_on_name
from workflows.errors import Refusal


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    redirect_authenticated_user = True
    authentication_form = SignInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context) | {"sign_on": sign_on_name()}

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, THROTTLED):
            response.status_code = 429
        return response

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"label_suffix": ""}


class TokenForm(forms.ModelForm[ApiToken]):
    class Meta:
        model = ApiToken
        fields = ["name"]
        labels = {"name": "Name of a new token"}


def dead_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/link_expired.html", status=410)


def one_question(
    request: HttpRequest, heading: str, text: str, form: forms.Form | None = None, action: str = ""
) -> HttpResponse:
    context = {"heading": heading, "text": text, "form": form, "action": action}
    return render(request, "accounts/one_question.html", context)


@login_not_required
@never_cache
@require_GET
def sign_in_link(request: HttpRequest, token: str) -> HttpResponse:
    try:
        user, destination = links.spend_sign_in(token)
    except links.DeadLink:
        return redirect("/") if request.user.is_authenticated else dead_link(request)
    login(request, user)
    return HttpResponseRedirect(destination)


@login_not_required
@never_cache
@sensitive_post_parameters()
def setup(request: HttpRequest, token: str) -> HttpResponse:
    form: UserCreationForm[User] = UserCreationForm(posted(request), label_suffix="")
    try:
        links.check_setup(token)
        if form.is_valid():
            user = form.save(commit=False)
            links.spend_setup(token, user)
            login(request, user)
            return redirect("/")
    except links.DeadLink:
        return dead_link(request)
    except IntegrityError:
        form.add_error("username", "That username has just been taken. Choose another.")
    return render(request, "accounts/setup.html", {"form": form})


def _password_form(user: User, data: Any = None) -> forms.Form:
    form = (ChangePasswordForm if user.has_usable_password() else SetPasswordForm)(user, data, label_suffix="")
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)  # it would scroll a new token out of sight
    return form


def _only_signs_on(user: User) -> bool:
    """They set no password, with which they could get in after their provider has shut them out."""
    return not user.has_usable_password() and user.identities.exists()


def _account_page(request: HttpRequest, **context: Any) -> HttpResponse:
    user = cast(User, request.user)
    blank = {"form": _password_form(user), "token_form": TokenForm(label_suffix=""), "tokens": user.api_tokens.all()}
    ways_in = {
        "sends_mail": bool(settings.SMTP_URL),
        "sign_on": sign_on_name(),
        "has_no_password": _only_signs_on(user),
    }
    return render(request, "accounts/account.html", blank | ways_in | context)


@never_cache
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form: Any = _password_form(user, posted(request))
    if form.is_valid() and not _only_signs_on(user):
        form.save()
        update_session_auth_hash(request, user)
        messages.success(request, "Your password has been saved.")
        return redirect("account")
    return _account_page(request, form=form)


@never_cache
def create_token(request: HttpRequest) -> HttpResponse:
    form = TokenForm(posted(request), label_suffix="")
    if form.is_valid():
        try:
            _, key = tokens.create_token(user=request.user, name=form.cleaned_data["name"])
            return _account_page(request, new_token=key)
        except Refusal as refusal:
            form.add_error("name", str(refusal))
    return _account_page(request, token_form=form)


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(ApiToken, pk=token_id, user=request.user)
    tokens.revoke_token(token)
    messages.success(request, f"The token “{token}” no longer works.")
    return redirect("account")
