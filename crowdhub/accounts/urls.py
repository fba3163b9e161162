from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import include, path
from rest_framework.routers import SimpleRouter

from crowdhub.accounts import api, recovery_views, single_sign_on, views

router = SimpleRouter()
router.register("tokens", api.Tokens)

urlpatterns = [
    path("sign-in/", views.SignIn.as_view(), name="sign-in"),
    path("sign-in/<str:token>/", views.sign_in_link, name="sign-in-link"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign-out"),
    path("setup/<str:token>/", views.setup, name="setup"),
    path("account/", views.account, name="account"),
    path("account/tokens/", views.create_token, name="create-token"),
    path("account/tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke-token"),
    path("account/email/", recovery_views.change_email, name="change-email"),
    path("account/email/<str:token>/", recovery_views.confirm_email, name="confirm-email"),
    path("password/", recovery_views.lost_password, name="lost-password"),
    path("password/<int:user_id>/<str:token>/", recovery_views.reset_password, name="reset-password"),
    path("sso/", single_sign_on.start, name="sso-start"),
    path("sso/callback/", single_sign_on.finish, name="sso-finish"),
    path("sso/connect/", single_sign_on.connect, name="sso-connect"),
    path("sso/disconnect/", single_sign_on.disconnect, name="sso-disconnect"),
    path("api/", include(router.urls)),
]
