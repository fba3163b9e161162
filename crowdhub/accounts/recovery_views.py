"""The pages that reset a password and confirm an e-mail address."""

from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import User
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from crowdhub.accounts import recovery
from crowdhub.accounts.forms import AddressForm, NewAddressForm, posted
from crowdhub.accounts.guessing import too_many_tries
from crowdhub.accounts.links import DeadLink
from crowdhub.accounts.throttles import TooManyTries, network_of
from crowdhub.accounts.views import dead_link, one_question

NO_MAIL = "This site sends no e-mail. Its administrator can give you a link that resets your password."


@login_not_required
def lost_password(request: HttpRequest) -> HttpResponse:
    if not settings.SMTP_URL:
        return one_question(request, "Lost password", NO_MAIL)
    form = AddressForm(posted(request))
    if not form.is_valid():
        text = "We will mail a link to your account's address. If it has none, ask this site's administrator."
        return one_question(request, "Lost password", text, form, "Send the link")
    try:
        recovery.mail_reset_links(form.cleaned_data["address"], network=network_of(request))
    except TooManyTries as refusal:
        return too_many_tries(request, refusal)
    text = f"If an account with a password has that address, a link is on its way. It lasts {recovery.HOURS} hours."
    return one_question(request, "Check your mail", text)


@login_not_required
@never_cache
@sensitive_post_parameters()
def reset_password(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    """Opening it changes nothing, because mail programs fetch links to preview them."""
    try:
        user = recovery.user_to_reset(user_id, token)
        form: Any = SetPasswordForm(user, posted(request), label_suffix="")
        if form.is_valid():
            recovery.spend_reset(form.save(commit=False), token)
            login(request, user)
            messages.success(request, "Your password has been saved.")
            return redirect("/")
    except DeadLink:
        return dead_link(request)
    text = f"For {user}. This signs out your other browsers, and revokes your API tokens."
    return one_question(request, "Choose a new password", text, form, "Save password")


@never_cache
@sensitive_post_parameters()
def change_email(request: HttpRequest) -> HttpResponse:
    if not settings.SMTP_URL:
        return one_question(request, "Your e-mail address", NO_MAIL)
    user = cast(User, request.user)
    form = NewAddressForm(user, posted(request))
    if not form.is_valid():
        text = "If you lose your password, a link goes to this address. We will first send one to confirm it."
        return one_question(request, "Your e-mail address", text, form, "Send the link")
    try:
        recovery.mail_confirmation(user, form.cleaned_data["address"])
    except TooManyTries as refusal:
        return too_many_tries(request, refusal)
    messages.success(request, f"Open the link that is on its way to {form.cleaned_data['address']}.")
    return redirect("account")


@never_cache
def confirm_email(request: HttpRequest, token: str) -> HttpResponse:
    """Needs the account's session too, so a mistyped address gives its reader nothing."""
    user = cast(User, request.user)
    try:
        address = recovery.address_to_confirm(user, token)
        if request.method != "POST":
            return one_question(request, "Confirm your address", f"Use {address} for {user}?", Form(), "Confirm")
        recovery.confirm_address(user, token)
    except DeadLink:
        return dead_link(request)
    messages.success(request, f"Your address is now {address}.")
    return redirect("account")
