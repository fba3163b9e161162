from typing import Any, cast

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET

from crowdhub.accounts import links


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    redirect_authenticated_user = True

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"label_suffix": ""}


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


@never_cache
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = form_class(user, _posted(request), label_suffix="")
    if form.is_valid():
        form.save()
        update_session_auth_hash(request, user)
        messages.success(request, "Your password has been saved.")
        return redirect("account")
    return render(request, "accounts/account.html", {"form": form})
