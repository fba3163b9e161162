from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from crowdhub.accounts import links, tokens
from crowdhub.accounts.models import ApiToken
from workflows.errors import Refusal


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    redirect_authenticated_user = True

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"label_suffix": ""}


class TokenForm(forms.ModelForm[ApiToken]):
    class Meta:
        model = ApiToken
        fields = ["name"]
        labels = {"name": "Name of a new token"}


def _dead_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/link_expired.html", status=410)


def _posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


@login_not_required
@never_cache
@require_GET
def sign_in_link(request: HttpRequest, token: str) -> HttpResponse:
    try:
        user, destination = links.spend_sign_in(token)
    except links.DeadLink:
        return redirect("/") if request.user.is_authenticated else _dead_link(request)
    login(request, user)
    return HttpResponseRedirect(destination)


@login_not_required
@never_cache
@sensitive_post_parameters()
def setup(request: HttpRequest, token: str) -> HttpResponse:
    form: UserCreationForm[User] = UserCreationForm(_posted(request), label_suffix="")
    try:
        links.check_setup(token)
        if form.is_valid():
            user = form.save(commit=False)
            links.spend_setup(token, user)
            login(request, user)
            return redirect("/")
    except links.DeadLink:
        return _dead_link(request)
    except IntegrityError:
        form.add_error("username", "That username has just been taken. Choose another.")
    return render(request, "accounts/setup.html", {"form": form})


def _password_form(user: User, posted: Any = None) -> forms.Form:
    form = (PasswordChangeForm if user.has_usable_password() else SetPasswordForm)(user, posted, label_suffix="")
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)  # it would scroll a new token out of sight
    return form


def _account_page(request: HttpRequest, **context: Any) -> HttpResponse:
    user = cast(User, request.user)
    blank = {"form": _password_form(user), "token_form": TokenForm(label_suffix=""), "tokens": user.api_tokens.all()}
    return render(request, "accounts/account.html", blank | context)


@never_cache
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form: Any = _password_form(user, _posted(request))
    if form.is_valid():
        form.save()
        update_session_auth_hash(request, user)
        messages.success(request, "Your password has been saved.")
        return redirect("account")
    return _account_page(request, form=form)


@never_cache
def create_token(request: HttpRequest) -> HttpResponse:
    form = TokenForm(_posted(request), label_suffix="")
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
    token.delete()
    messages.success(request, f"The token “{token}” no longer works.")
    return redirect("account")
