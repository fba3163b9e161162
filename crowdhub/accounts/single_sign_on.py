"""Single sign-on through OpenID Connect: the code flow with PKCE, state and nonce, which Authlib carries out."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any, cast
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import Resolver404, resolve, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from crowdhub.accounts import identities, throttles
from crowdhub.accounts.forms import ConfirmedForm, posted
from crowdhub.accounts.guessing import too_many_tries
from crowdhub.accounts.recovery import site_url
from crowdhub.accounts.throttles import Limit, TooManyTries, network_of
from crowdhub.accounts.views import one_question
from workflows.errors import Refusal

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
STARTS_PER_ADDRESS = 1000
PURPOSE = "single sign-on"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
View = Callable[..., HttpResponse]


def _sign_on_page(view: View) -> View:
    @never_cache
    @wraps(view)
    def page(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            return view(request)
        except TooManyTries as refusal:
            return too_many_tries(request, refusal)
        except Refusal as refusal:
            context = {"heading": "Single sign-on did not work", "text": refusal}
            return render(request, "accounts/refused.html", context, status=400)

    return page


@login_not_required
@require_GET
@_sign_on_page
def start(request: HttpRequest) -> HttpResponse:
    destination = request.GET.get("next", "")[:2000]
    is_ours = url_has_allowed_host_and_scheme(destination, allowed_hosts=None)
    return HttpResponseRedirect(_begin(request, next=destination if is_ours else "/"))


@sensitive_post_parameters()
@_sign_on_page
def connect(request: HttpRequest) -> HttpResponse:
    form, heading = ConfirmedForm(cast(User, request.user), posted(request)), "Connect single sign-on"
    if not form.is_valid():
        text = f"You will then be able to sign in as {request.user} with {settings.OIDC_NAME}."
        return one_question(request, heading, text, form, "Continue")
    # Not a redirect, which the content security policy would refuse as a form sent to another site.
    response = one_question(request, heading, f"Taking you to {settings.OIDC_NAME}…")
    response["Refresh"] = f"0; url={_begin(request, connect=request.user.pk)}"
    return response


@require_POST
@_sign_on_page
def disconnect(request: HttpRequest) -> HttpResponse:
    identities.disconnect(cast(User, request.user))
    messages.success(request, "Single sign-on no longer opens this account.")
    return redirect("account")


@login_not_required
@require_GET
@_sign_on_page
def finish(request: HttpRequest) -> HttpResponse:
    purpose = request.session.get(PURPOSE, {})
    if not purpose or purpose["state"] != request.GET.get("state"):
        raise Refusal("This sign-in was not started in this browser, or a later one has replaced it. Start again.")
    del request.session[PURPOSE]
    claims = _ask_provider(lambda provider: _verified_claims(provider, request))
    if "connect" in purpose:
        if purpose["connect"] != request.user.pk:
            raise Refusal("You have been signed out meanwhile. Sign in, and start again.")
        identities.connect(cast(User, request.user), claims)
        messages.success(request, f"You can now sign in with {settings.OIDC_NAME}.")
        return redirect("account")
    key = _invitation_key(purpose["next"])
    user = identities.account_for(claims, invitation_key=key)
    has_used_invitation = key and user.last_login is None
    login(request, user)
    return HttpResponseRedirect("/" if has_used_invitation else purpose["next"])


def _begin(request: HttpRequest, **purpose: Any) -> str:
    throttles.take([Limit(STARTS_PER_ADDRESS, ("sign-ons from", network_of(request)))])  # each stores a session

    def authorize(provider: Any) -> str:
        back = site_url() + reverse("sso-finish")
        made = provider.create_authorization_url(back)
        provider.save_authorize_data(request, redirect_uri=back, **made)
        request.session[PURPOSE] = purpose | {"state": made["state"]}
        return str(made["url"])

    return str(_ask_provider(authorize))


def _verified_claims(provider: Any, request: HttpRequest) -> identities.Claims:
    required = {
        "iss": {"essential": True, "values": [settings.OIDC_ISSUER]},
        "aud": {"essential": True, "values": [settings.OIDC_CLIENT_ID]},
        "sub": {"essential": True},
    }
    token = provider.authorize_access_token(request, claims_options=required)
    # Only with an ID token is `userinfo` what Authlib has verified.
    if "id_token" not in token or not isinstance(subject := token["userinfo"]["sub"], str) or len(subject) > 255:
        raise ValueError("no ID token with a usable subject")
    return dict(token["userinfo"])


def _ask_provider(question: Callable[[Any], Any]) -> Any:
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.django_client import OAuth
    from joserfc.errors import JoseError

    issuer = urlsplit(settings.OIDC_ISSUER)
    if not settings.OIDC_CLIENT_ID or (issuer.scheme != "https" and issuer.hostname not in LOOPBACK):
        raise Refusal("The administrator must set CROWDHUB_OIDC_CLIENT_ID, and an https CROWDHUB_OIDC_ISSUER.")
    provider = OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        issuer=settings.OIDC_ISSUER,
        server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email profile",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )
    try:
        return question(provider)
    except (AuthlibBaseError, JoseError, OSError, ValueError, RuntimeError) as error:
        logger.warning("Single sign-on failed: %.300r", error)
        raise Refusal(
            "The provider could not be reached, refused, or gave an answer that does not check out. Try again, or ask "
            "this site's administrator, whose log has the cause."
        ) from None


def _invitation_key(path: str) -> str:
    try:
        match = resolve(path)
    except Resolver404:
        return ""
    return str(match.kwargs["key"]) if match.url_name == "invitation" else ""
